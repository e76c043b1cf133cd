version: 1
name: foundationdb-explore-database-too-young
description: "Found by exploring foundationdb-explore, at seed 239. foundationdb: the operator killed 9 processes when the database had been up for 0s, where the minimum is 1m. It is prevented by honour-lock with kill-once."
seed: 4
nodes: 5
timings: quick
systems:
  foundationdb: {operators: 2}
operator: {policy: upstream}
steps:
  - at: 8s
    change: {foundationdb: {revision: third}}
duration: 20s
settle: 15m
expect: {reason: database-too-young, violation: no-unsafe-restart}
