version: 1
name: minio-source-on-cordoned-node
description: >-
  The single server's node is cordoned for good just as the migration restarts it. Its successor must still get
  back to the only drive that has the data.
nodes: 4
timings: quick
systems:
  minio: {start: single, objects: 20}
steps:
  - when: {operator: patch, kind: Service, name: minio, phase: before}
    cordon: {node: {hosting: minio}}
duration: 3m
settle: 10m
faultsExceeded: fail
