version: 1
name: minio-interrupted-migration
description: The operator is cut from the API as it begins to migrate, and dies just before it cleans up.
timings: quick
systems:
  minio: {start: single, objects: 100}
workload: {writesPerSecond: 5}
steps:
  - when: {operator: update, kind: StatefulSet, name: ha-minio, subresource: scale}
    killPod: {pod: minio}
  - when: {operator: patch, kind: Service, name: minio, phase: before}
    partition: {isolate: [operator], from: [api], for: 15s}
  - when: {operator: delete, kind: PersistentVolumeClaim, name: minio-pv-claim, phase: before}
    crashOperator: {for: 15s}
duration: 3m
settle: 5m
