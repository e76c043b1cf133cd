version: 1
name: foundationdb-pod-still-leaving
description: >-
  A node is cut from the API server, so a pod that the second operator deletes there goes on working. The first operator
  sees a healthy database and recreates a pod of its own.
seed: 5
timings: quick
systems:
  foundationdb: {operators: 2}
operator: {policy: upstream}
steps:
  - at: 54s
    partition: {isolate: [{hosting: fdb2-storage-1}], from: [api], for: 90s}
  - at: 59s
    change: {foundationdb: {storageServersPerPod: 2}}
duration: 3m
settle: 15m
expect: {violation: no-unsafe-restart, reason: database-stopped}
