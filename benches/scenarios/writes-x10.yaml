version: 1
name: writes-x10
description: As `writes`, with ten times as many.
nodes: 6
systems:
  minio: {start: distributed, objects: 100}
  mysql: {replicas: 3, roleLabels: true}
  mariadb: {replicas: 3}
  foundationdb: {version: 7.1.57}
workload: {writesPerSecond: 200}
steps:
  - at: 2m
    loseNode: {node: node-2, for: 2m}
duration: 10m
