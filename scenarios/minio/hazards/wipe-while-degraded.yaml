version: 1
name: minio-wipe-while-degraded
description: >-
  A new node is given one drive and then dies. That looks like an imbalance, and a healthy drive is
  wiped to mend it.
timings: quick
systems:
  minio: {start: distributed, objects: 100}
operator: {policy: upstream}
steps:
  - at: 5s
    addNode: {count: 1}
  - at: 90s
    loseNode: {node: node-4}
duration: 4m
settle: 10m
expect: {violation: no-unsafe-restart, reason: drive-taken-while-degraded}
