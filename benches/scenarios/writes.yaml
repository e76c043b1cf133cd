version: 1
name: writes
description: All five routines under a heavy workload, with a node lost for a while.
nodes: 6
systems:
  minio: {start: distributed, objects: 100}
  mysql: {replicas: 3, roleLabels: true}
  mariadb: {replicas: 3}
  foundationdb: {version: 7.1.57}
workload: {writesPerSecond: 20}
steps:
  - at: 2m
    loseNode: {node: node-2, for: 2m}
duration: 10m
