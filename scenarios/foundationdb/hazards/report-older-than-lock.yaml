version: 1
name: foundationdb-report-older-than-lock
description: >-
  One operator bounces while the other's report is on its way. The second then gets the lock, and bounces a
  database that has only just recovered. The report is late enough to outlast a double kill.
systems:
  foundationdb: {operators: 2}
operator: {policy: upstream}
steps:
  - at: 610s
    delayReports: {system: foundationdb, operator: 2, by: 100s, for: 10s}
  - at: 610s
    change: {foundationdb: {operator: 2, revision: second}}
  - at: 622s
    change: {foundationdb: {operator: 1, revision: second}}
duration: 12m
settle: 15m
expect: {violation: no-unsafe-restart, reason: database-too-young}
