version: 1
name: minio-migration
description: With no fault at all, the single server moves into the distributed store while clients write.
timings: quick
systems:
  minio: {start: single, objects: 100}
workload: {writesPerSecond: 5}
duration: 2m
settle: 5m
