version: 1
name: foundationdb-frozen-as-it-kills
description: >-
  The routine freezes with a kill on its way, and the database restarts meanwhile. No query could have told it.
seed: 1251
timings: quick
systems:
  foundationdb: {operators: 2}
steps:
  - at: 1m18s
    change: {foundationdb: {operator: 2, revision: fourth}}
  - at: 1m18s100ms
    deletePod: {pod: fdb-stateless-2}
  - when: {operator: kill, phase: before}
    pauseOperator: {for: 10s}
duration: 1m30s
settle: 15m
faultsExceeded: fail
