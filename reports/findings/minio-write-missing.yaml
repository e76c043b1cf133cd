version: 1
name: found-minio-write-missing
description: >-
  Clients with open connections write to the single server behind the copy, and those writes go with its claim.
seed: 0
timings: quick
systems:
  minio: {objects: 100}
operator: {policy: upstream}
workload: {writesPerSecond: 5}
steps:
  - at: 0s
    failApi: {verb: get, kind: StatefulSet, name: ha-minio, occurrence: 1}
duration: 10s
settle: 15m
expect: {reason: write-missing, violation: no-data-loss}
