version: 1
name: found-foundationdb-process-too-young
description: >-
  The second round of kill requests finds processes that the first has already restarted, and kills them again.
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
