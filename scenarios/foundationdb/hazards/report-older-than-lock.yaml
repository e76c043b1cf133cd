version: 1
name: foundationdb-report-older-than-lock
description: >-
  One operator bounces while the other's report is on its way. The second then gets the lock, and bounces a
  database that has only just recovered.
timings: quick
systems:
  foundationdb: {operators: 2}
operator: {policy: upstream}
steps:
  - at: 62s
    delayReports: {system: foundationdb, operator: 2, by: 30s, for: 10s}
  - at: 62s
    change: {foundationdb: {operator: 2, revision: second}}
  - at: 74s
    change: {foundationdb: {operator: 1, revision: second}}
duration: 100s
settle: 3m
expect: {violation: no-unsafe-restart, reason: database-too-young}
