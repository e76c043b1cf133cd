version: 1
name: mariadb-ignore-unused-claims
description: >-
  A scale-down leaves a claim that nothing mounts. A later resize must not wait for its file system to grow.
timings: quick
systems:
  mariadb: {replicas: 3, size: 1Gi}
steps:
  - at: 0s
    change: {mariadb: {replicas: 2}}
  - at: 10s
    change: {mariadb: {size: 2Gi}}
duration: 40s
settle: 90s
