version: 1
name: minio-degraded-then-lost
description: >-
  Objects are written while one node is away, and a little later another is lost with its disks. Unless they were
  healed in between, too few of their shards are left.
timings: quick
systems:
  minio: {start: distributed, objects: 20}
steps:
  - at: 10s
    loseNode: {node: node-1, for: 20s}
  - at: 2m
    loseNode: {node: node-2, disk: destroyed, for: 20s}
duration: 3m
settle: 10m
faultsExceeded: fail
