version: 1
name: minio-claim-left-terminating
description: >-
  The operator dies between deleting a claim and deleting its pod, and the reason for the move goes away.
  The drive will vanish, unchecked, whenever that pod next restarts.
timings: quick
systems:
  minio: {start: distributed, objects: 100}
operator: {policy: upstream}
steps:
  - at: 10s
    addNode: {count: 1}
  - when: {operator: delete, kind: PersistentVolumeClaim}
    crashOperator: {for: 20s}
  - when: {operator: delete, kind: PersistentVolumeClaim}
    cordon: {node: node-4}
duration: 2m
settle: 3m
expect: {violation: converges, reason: replacement-unfinished}
