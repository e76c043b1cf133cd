version: 1
name: found-minio-server-down
description: >-
  A cordoned node still counts as room, so drives are wiped again and again for a move that cannot happen.
seed: 297
timings: quick
systems:
  minio: {}
operator: {policy: upstream}
steps:
  - at: 10s
    addNode: {}
  - at: 1m10s
    cordon: {node: node-3}
duration: 1m24s
settle: 19m36s
expect: {reason: server-down, violation: converges}
