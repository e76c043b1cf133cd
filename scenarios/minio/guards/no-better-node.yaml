version: 1
name: minio-no-better-node
description: >-
  Of four nodes, one is cordoned with its servers still on it. The others look crowded, but no move would even
  them out, and each would cost a drive.
nodes: 4
timings: quick
systems:
  minio: {start: distributed, objects: 20}
steps:
  - at: 5s
    cordon: {node: {hosting: ha-minio-0}}
duration: 1m
settle: 5m
