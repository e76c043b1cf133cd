version: 1
name: mysql-terminating-counts-as-ready
description: >-
  The operator crashes just after a delete. When it is back the pod is still shutting down, and still
  ready, so another is deleted.
systems:
  mysql: {replicas: 5}
nodes: 5
operator: {policy: upstream}
steps:
  - at: 5s
    change: {mysql: {revision: second}}
  - when: {operator: delete, kind: Pod}
    crashOperator: {for: 1s}
  - when: {operator: delete, kind: Pod, occurrence: 2}
    crashOperator: {for: 1s}
duration: 90s
settle: 5m
expect: {violation: no-unsafe-restart, reason: member-taken-while-degraded}
