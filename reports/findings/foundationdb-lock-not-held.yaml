version: 1
name: foundationdb-explore-lock-not-held
description: "Found by exploring foundationdb-explore. foundationdb: the operator killed fdb2-log-3 as fdb2, while fdb held the lock. It is prevented by honour-lock."
seed: 1
timings: quick
systems:
  foundationdb: {operators: 2}
operator: {policy: upstream}
steps:
  - at: 27s
    change: {foundationdb: {revision: second}}
  - at: 28s
    change: {foundationdb: {version: 7.3.43}}
  - at: 47s
    deletePod: {pod: fdb-storage-3}
  - at: 2m28s
    strayArgument: {system: foundationdb, pods: [fdb-storage-1, fdb-storage-2, fdb-storage-3, fdb-stateless-1, fdb2-storage-2, fdb2-storage-3, fdb2-log-2, fdb2-stateless-1, fdb2-stateless-2], for: 10s}
  - at: 2m38s
    strayArgument: {system: foundationdb, pods: [fdb2-log-3], for: 1m}
duration: 3m50s
settle: 15m
expect: {reason: lock-not-held, violation: no-unsafe-restart}
