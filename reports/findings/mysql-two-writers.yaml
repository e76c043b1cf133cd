version: 1
name: mysql-explore-two-writers
description: "Found by exploring mysql-explore. mysql: db-mysql-0 and db-mysql-1 both acknowledged writes, until 0:20.2. It is prevented by semi-sync."
seed: 10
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
