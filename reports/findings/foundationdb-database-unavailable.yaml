version: 1
name: foundationdb-explore-database-unavailable
description: "Found by exploring foundationdb-explore, at seed 50. foundationdb: the database is unavailable. It is prevented by mend-split."
seed: 50
timings: quick
systems:
  foundationdb: {redundancy: single}
operator: {policy: upstream}
steps:
  - at: 10s
    loseKills: {system: foundationdb, pods: [fdb-storage-1], for: 1m}
  - at: 25s
    change: {foundationdb: {operator: 1, version: 7.3.43}}
duration: 1m25s
settle: 17m35s
expect: {reason: database-unavailable, violation: converges}
