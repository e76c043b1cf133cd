version: 1
name: mariadb-verify-capacity
description: >-
  The cache of claims lags and shows no resize condition, while one volume fails to grow. The resize must
  not be reported as done.
timings: quick
systems:
  mariadb: {replicas: 3, size: 1Gi}
steps:
  - at: 1s
    lagWatch: {kind: PersistentVolumeClaim, by: 5m}
  - at: 1s
    failExpansion: {pod: mariadb-0}
  - at: 5s
    change: {mariadb: {size: 2Gi}}
duration: 40s
settle: 90s
