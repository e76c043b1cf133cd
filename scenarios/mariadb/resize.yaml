version: 1
name: mariadb-resize
description: >-
  A volume fills up and stops all writes. Growing the storage makes room.
timings: quick
systems:
  mariadb: {replicas: 3, size: 1Gi}
steps:
  - at: 5s
    fillDisk: {pod: mariadb-2}
  - at: 15s
    change: {mariadb: {size: 2Gi}}
duration: 1m
settle: 1m
