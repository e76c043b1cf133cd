version: 1
name: mysql-switchover
description: >-
  The user has ruled out semi-synchronous replication, and the replicas lag. The primary must not be restarted
  until one of them has all its writes.
systems:
  mysql: {replication: async, allowSemiSync: false}
steps:
  - at: 1s
    lagReplication: {system: mysql, by: 30s, for: 3m}
  - at: 2s
    change: {mysql: {revision: second}}
duration: 3m
settle: 5m
