version: 1
name: found-minio-drive-taken-while-degraded
description: >-
  After nodes are added, the next pass takes a second drive before the first one's server is back.
seed: 0
timings: quick
systems:
  minio: {}
operator: {policy: upstream}
steps:
  - at: 10s
    addNode: {count: 3}
duration: 21s
settle: 15m
expect: {reason: drive-taken-while-degraded, violation: no-unsafe-restart}
