version: 1
name: mysql-primary-without-switchover
description: >-
  Asynchronous replicas lag, and count as ready all the same. The primary is deleted with writes that
  neither has received, and one of them takes its place.
systems:
  mysql: {replication: async}
operator: {policy: upstream}
steps:
  - at: 5s
    lagReplication: {system: mysql, by: 30s, for: 4m}
  - at: 10s
    change: {mysql: {revision: second}}
duration: 4m
settle: 5m
expect: {violation: no-data-loss}
