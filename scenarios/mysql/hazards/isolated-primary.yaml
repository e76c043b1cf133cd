version: 1
name: mysql-isolated-primary
description: Cut from its peers but not from the API server, a primary keeps taking the label back.
systems:
  mysql: {replicas: 3, replication: group, roleLabels: true}
operator: {policy: upstream}
steps:
  - at: 30s
    partition: {isolate: [{primaryOf: mysql}], from: [node-1, node-2, node-3], for: 2m}
duration: 3m
settle: 5m
expect: {violation: single-primary, reason: stale-label}
