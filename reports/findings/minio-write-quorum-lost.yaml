version: 1
name: minio-explore-write-quorum-lost
description: "Found by exploring minio-explore, at seed 709. minio: the operator deleted Pod/ha-minio-0 when only 4 of 6 drives were online, the fewest that take writes. It is prevented by act-at-once with spare-shard."
seed: 709
timings: quick
systems:
  minio: {objects: 100, start: distributed}
operator: {policy: upstream}
steps:
  - at: 40s
    addNode: {}
  - when: {operator: delete, kind: PersistentVolumeClaim}
    pauseOperator: {for: 10s}
  - when: {operator: delete, kind: PersistentVolumeClaim}
    drain: {node: {hosting: ha-minio-5}, for: 10s}
duration: 1m
settle: 15m
expect: {reason: write-quorum-lost, violation: no-unsafe-restart}
