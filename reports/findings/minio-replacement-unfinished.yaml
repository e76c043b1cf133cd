version: 1
name: found-minio-replacement-unfinished
description: >-
  The deletion of a pod fails after that of its claim, which stays terminating under a running server.
seed: 684
timings: quick
systems:
  minio: {objects: 1000, release: 2023-06-02, start: distributed}
operator: {policy: upstream}
workload: {writesPerSecond: 5}
steps:
  - at: 12s
    addNode: {}
  - at: 32s
    addNode: {}
  - when: {operator: delete, kind: Pod, occurrence: 2, phase: before}
    failApi: {kind: Pod, for: 15s}
duration: 50s
settle: 20m10s
expect: {reason: replacement-unfinished, violation: converges}
