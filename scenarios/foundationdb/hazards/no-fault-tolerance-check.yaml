version: 1
name: foundationdb-no-fault-tolerance-check
description: >-
  With three nodes, a lost coordinator has nowhere to move. After 30 seconds it is ignored, and the other two
  are killed.
seed: 1
timings: quick
systems:
  foundationdb: {}
operator: {policy: upstream}
steps:
  - at: 5s
    loseNode: {node: node-2, for: 100s}
  - at: 10s
    change: {foundationdb: {revision: second}}
duration: 2m
settle: 4m
expect: {violation: no-unsafe-restart, reason: coordinator-killed-while-degraded}
