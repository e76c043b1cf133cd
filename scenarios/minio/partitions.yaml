version: 1
name: minio-partitions
description: Each kind of cut in turn, and then a node that reboots.
nodes: 3
timings: quick
systems:
  minio: {start: distributed, objects: 100}
workload: {writesPerSecond: 2}
steps:
  - at: 5s
    partition: {isolate: [node-1], from: [node-2, node-3], for: 15s}
  - at: 35s
    partition: {isolate: [node-2], oneWay: true, for: 15s}
  - at: 60s
    partition: {isolate: [operator], from: [node-1, node-2, node-3], for: 10s}
  - at: 80s
    partition: {isolate: [node-3], from: [api], for: 22s}
  - when: {object: Node/node-3, condition: Ready=Unknown}
    crashOperator: {for: 5s}
  - at: 2m20s
    loseNode: {node: node-1, for: 20s}
duration: 3m
settle: 10m
