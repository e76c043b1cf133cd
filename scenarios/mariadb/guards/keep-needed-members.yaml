version: 1
name: mariadb-keep-needed-members
description: >-
  The user scales down to the one member that is cut off and behind. The others must stay until it has their
  writes.
timings: quick
systems:
  mariadb: {replicas: 3, size: 1Gi}
steps:
  - at: 5s
    partition: {isolate: [{hosting: mariadb-0}], from: [node-1, node-2, node-3], for: 40s}
  - at: 20s
    change: {mariadb: {replicas: 1}}
duration: 1m
settle: 2m
