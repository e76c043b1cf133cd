version: 1
name: minio-frozen-between-deletes
description: >-
  The routine freezes between deleting a claim and deleting its pod, and two other servers go meanwhile.
seed: 709
timings: quick
systems:
  minio: {objects: 100, start: distributed}
steps:
  - at: 10s
    addNode: {}
  - when: {operator: delete, kind: PersistentVolumeClaim}
    pauseOperator: {for: 10s}
  - at: 13s
    drain: {node: {hosting: ha-minio-5}, for: 10s}
duration: 30s
settle: 15m
faultsExceeded: fail
