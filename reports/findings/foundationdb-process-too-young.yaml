version: 1
name: foundationdb-explore-process-too-young
description: "Found by exploring foundationdb-explore, at seed 321. foundationdb: the operator killed 9 processes when fdb-log-3 had been up for 10s, where the minimum is 1m. It is prevented by kill-once."
seed: 321
timings: quick
systems:
  foundationdb: {version: 6.3.25}
operator: {policy: upstream}
steps:
  - at: 1m
    change: {foundationdb: {revision: second}}
  - at: 1m1s
    pauseOperator: {for: 10s}
duration: 1m20s
settle: 15m
expect: {reason: process-too-young, violation: no-unsafe-restart}
