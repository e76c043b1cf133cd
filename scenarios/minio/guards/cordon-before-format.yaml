version: 1
name: minio-cordon-before-format
description: >-
  A node is cordoned for good between a new server's volume and its pod, so the set cannot format.
seed: 1
nodes: 4
timings: quick
systems:
  minio: {}
steps:
  - when: {object: Pod/ha-minio-4, condition: Ready=False}
    cordon: {node: {hosting: ha-minio-1}}
duration: 10s
settle: 15m
faultsExceeded: fail
