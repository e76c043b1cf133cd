version: 1
name: minio-explore-last-spare-shard-wiped
description: "Found by exploring minio-explore. minio: the operator deleted PersistentVolumeClaim/minio-data-ha-minio-0 and left no shard to spare for 28 of the objects: client0-10 keeps 3, and it takes 3 to read one. It is prevented by spare-shard."
seed: 2
timings: quick
systems:
  minio: {start: distributed}
operator: {policy: upstream}
steps:
  - at: 10s
    partition: {isolate: [{hosting: ha-minio-0}, {hosting: ha-minio-4}], for: 2m}
  - at: 1m50s
    pauseOperator: {for: 20s}
duration: 2m13s
settle: 15m
expect: {reason: last-spare-shard-wiped, violation: no-unsafe-restart}
