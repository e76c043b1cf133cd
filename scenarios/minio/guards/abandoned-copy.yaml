version: 1
name: minio-abandoned-copy
description: >-
  The cut-over fails after a whole copy, and clients get the single server back. What they delete from it before
  the next attempt must not come back from the new store.
timings: quick
systems:
  minio: {start: single, objects: 100}
workload: {writesPerSecond: 10}
steps:
  - at: 0s
    failApi: {verb: patch, kind: Service, name: minio, occurrence: 2}
  - when: {operator: update, kind: Service, name: minio}
    pauseOperator: {for: 30s}
duration: 3m
settle: 5m
