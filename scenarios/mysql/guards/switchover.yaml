version: 1
name: mysql-switchover
description: >-
  The primary acknowledges writes before the operator is up to turn on semi-synchronous replication, and its
  replicas lag. It must not be restarted until one of them has those writes.
systems:
  mysql: {replication: async}
steps:
  - at: 0s
    crashOperator: {for: 20s}
  - at: 0s
    lagReplication: {system: mysql, by: 4m, for: 3m}
  - at: 1s
    change: {mysql: {revision: second}}
duration: 3m
settle: 5m
