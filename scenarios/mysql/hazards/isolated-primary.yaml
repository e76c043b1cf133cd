version: 1
name: mysql-isolated-primary
description: Cut from its peers but not from the API server, a primary keeps taking the label back.
systems:
  mysql: {roleLabels: true}
operator: {policy: upstream}
steps:
  - at: 10s
    partition: {isolate: [{primaryOf: mysql}], from: [node-1, node-2, node-3], for: 100s}
duration: 2m
settle: 3m
expect: {violation: single-primary, reason: stale-label}
