version: 1
name: systems-x10
description: As `systems`, for ten times as long.
nodes: 6
systems:
  minio: {start: distributed, objects: 100}
  mysql: {replicas: 3, roleLabels: true}
  mariadb: {replicas: 3}
  foundationdb: {version: 7.1.57}
workload: {writesPerSecond: 1}
steps:
  - at: 2m
    loseNode: {node: node-2, for: 2m}
duration: 10h
