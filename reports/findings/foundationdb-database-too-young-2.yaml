version: 1
name: foundationdb-explore-database-too-young-2
description: "Found by exploring foundationdb-explore, at seed 402. foundationdb: the operator killed 7 processes when the database had been up for 0s, where the minimum is 1m. It is prevented by fresh-report."
seed: 405
nodes: 4
timings: quick
systems:
  foundationdb: {testers: 1}
operator: {policy: upstream}
steps:
  - at: 15s
    change: {foundationdb: {revision: fifth}}
  - at: 25s
    drain: {node: node-3, for: 1m30s}
duration: 1m46s
settle: 15m
expect: {reason: database-too-young, violation: no-unsafe-restart}
