version: 1
name: foundationdb-lease-cut-short
description: >-
  An operator's clock is ten minutes ahead. It takes a lock whose lease is still running, and kills its
  processes.
timings: quick
systems:
  foundationdb: {operators: 2}
operator: {policy: upstream}
steps:
  - at: 1s
    skewClock: {system: foundationdb, operator: 1, by: 10m}
  - at: 40s
    holdLock: {system: foundationdb, for: 50s}
  - at: 65s
    change: {foundationdb: {operator: 1, revision: second}}
duration: 90s
settle: 3m
expect: {violation: no-unsafe-restart, reason: lock-not-held}
