version: 1
name: found-minio-drive-taken-while-degraded-2
description: >-
  After nodes are added, a drive is taken while the last one to be replaced is still out.
seed: 20
timings: quick
systems:
  minio: {objects: 1000, release: 2023-06-02}
operator: {policy: upstream}
steps:
  - at: 10s
    addNode: {count: 2}
duration: 20s
settle: 15m
expect: {reason: drive-taken-while-degraded, violation: no-unsafe-restart}
