version: 1
name: mysql-terminating-counts-as-ready
description: >-
  The operator crashes just after a delete. When it is back the pod is still shutting down, and still
  ready, so another is deleted.
nodes: 5
systems:
  mysql: {replicas: 5}
operator: {policy: upstream}
steps:
  - at: 5s
    change: {mysql: {revision: second}}
  - id: crash
    when: {operator: delete, kind: Pod}
    crashOperator: {for: 1s}
  - after: {step: crash, delay: 2s}
    crashOperator: {for: 1s}
duration: 90s
settle: 5m
expect: {violation: no-unsafe-restart, reason: member-taken-while-degraded}
