version: 1
name: mariadb-steady-retry
description: >-
  Claims cannot be patched for six minutes. The resize must go on soon after, and not when a doubling wait
  has run out.
timings: quick
systems:
  mariadb: {replicas: 3, size: 1Gi}
workload: {writesPerSecond: 0.1}
steps:
  - at: 1s
    failApi: {verb: patch, kind: PersistentVolumeClaim, for: 6m}
  - at: 5s
    change: {mariadb: {size: 2Gi}}
duration: 6m
settle: 1m
