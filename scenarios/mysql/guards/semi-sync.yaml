version: 1
name: mysql-semi-sync
description: >-
  An asynchronous primary is cut from the other servers, and one of them takes its place. Clients still
  reach both, so the old one must acknowledge nothing.
systems:
  mysql: {replication: async}
workload: {writesPerSecond: 4}
steps:
  - at: 5s
    partition: {isolate: [{primaryOf: mysql}], from: [node-1, node-2, node-3], for: 40s}
duration: 1m
settle: 3m
