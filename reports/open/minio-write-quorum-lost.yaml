version: 1
name: minio-explore-write-quorum-lost
description: "Found by exploring minio-explore, at seed 709. minio: the operator deleted Pod/ha-minio-1 when only 4 of 6 drives were online, the fewest that take writes."
seed: 709
timings: quick
systems:
  minio: {objects: 100, start: distributed}
operator: {policy: hardened}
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
