version: 1
name: foundationdb-partial-kill
description: >-
  An upgrade's kill misses two of the three storage servers. Neither version has a whole database, so
  there is no usable report, and nothing more is done.
timings: quick
systems:
  foundationdb: {}
operator: {policy: upstream}
steps:
  - at: 5s
    change: {foundationdb: {version: 7.3.43}}
  - at: 40s
    loseKills: {system: foundationdb, pods: [fdb-storage-1, fdb-storage-2], for: 40s}
duration: 80s
settle: 5m
expect: {violation: converges, reason: database-unavailable}
