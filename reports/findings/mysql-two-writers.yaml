version: 1
name: found-mysql-two-writers
description: >-
  An asynchronous primary that is cut from its replicas goes on acknowledging writes after a failover.
seed: 174
nodes: 5
timings: quick
systems:
  mysql: {replication: async}
operator: {policy: upstream}
steps:
  - at: 10s
    partition: {isolate: [{hosting: db-mysql-0}], from: [node-1, node-2, node-3, node-4, node-5], for: 10s}
duration: 20s
settle: 13m
expect: {reason: two-writers, violation: single-primary}
