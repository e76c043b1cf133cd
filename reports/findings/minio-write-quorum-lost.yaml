version: 1
name: found-minio-write-quorum-lost
description: >-
  The operator freezes between deleting a claim and its pod. Two other servers go meanwhile, and it deletes the pod
  all the same. The hardened policy does so too.
seed: 709
timings: quick
systems:
  minio: {objects: 100, start: distributed}
operator: {policy: upstream}
steps:
  - at: 10s
    addNode: {}
  - when: {operator: delete, kind: PersistentVolumeClaim}
    pauseOperator: {for: 10s}
  - at: 13s
    drain: {node: {hosting: ha-minio-5}, for: 10s}
duration: 30s
settle: 15m
expect: {reason: write-quorum-lost, violation: no-unsafe-restart}
