version: 1
name: minio-spare-on-a-doomed-drive
description: >-
  A replacement stops between the claim and the pod, and then a drain strands two other servers. The shards under
  the deleted claim are no reason to wipe both of their drives at once.
seed: 4346
timings: quick
systems:
  minio: {}
steps:
  - at: 1m
    addNode: {}
  - at: 1m
    failApi: {verb: delete, kind: Pod, for: 10s}
  - at: 1m10s
    drain: {node: {hosting: ha-minio-4}, for: 1m30s}
duration: 2m
settle: 15m
