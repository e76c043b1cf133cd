version: 1
name: foundationdb-explore-database-too-young
description: "Found by exploring foundationdb-explore, at seed 1251. foundationdb: the operator killed 9 processes when the database had been up for 6s, where the minimum is 1m."
seed: 1251
timings: quick
systems:
  foundationdb: {operators: 2}
operator: {policy: hardened}
steps:
  - at: 1m18s
    change: {foundationdb: {operator: 2, revision: fourth}}
  - at: 1m18s100ms
    deletePod: {pod: fdb-stateless-2}
  - when: {operator: kill, phase: before}
    pauseOperator: {for: 10s}
duration: 1m30s
settle: 15m
expect: {reason: database-too-young, violation: no-unsafe-restart}
