version: 1
name: systems
description: All five routines for an hour, with a node lost for a while.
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
duration: 1h
