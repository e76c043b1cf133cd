version: 1
name: minio-maintenance
description: An administrator's day. A node is added, another is cordoned and drained, and pods are restarted.
nodes: 3
timings: quick
systems:
  minio: {start: distributed, objects: 100}
steps:
  - id: cordon
    at: 5s
    cordon: {node: node-2, for: 10s}
  - after: {step: cordon, delay: 15s}
    drain: {node: {hosting: ha-minio-0}, for: 15s}
  - at: 75s
    deletePod: {pod: ha-minio-3}
  - at: 2m
    addNode: {count: 1}
  - when: {object: Node/node-4, condition: Ready}
    killPod: {pod: ha-minio-1}
duration: 3m
settle: 10m
