version: 1
name: minio-explore-replacement-unfinished
description: "Found by exploring minio-explore, at seed 292. minio: the claim of ha-minio-0 is deleted but still in use. It is prevented by finish-replacement."
seed: 0
nodes: 4
timings: quick
systems:
  minio: {objects: 100, start: distributed}
operator: {policy: upstream}
steps:
  - at: 0s
    crashOperator: {for: 15s}
  - at: 1s
    addNode: {}
  - at: 15s
    failApi: {verb: delete, kind: PersistentVolumeClaim, applied: true, for: 10s}
duration: 30s
settle: 20m30s
expect: {reason: replacement-unfinished, violation: converges}
