version: 1
name: found-mysql-primary-ahead-of-replicas
description: >-
  The primary is deleted while its replicas lag, so no other member has all that it acknowledged.
seed: 289
timings: quick
systems:
  mysql: {replicas: 2, replication: async}
operator: {policy: upstream}
steps:
  - at: 1s
    change: {mysql: {revision: second}}
  - at: 14s
    lagReplication: {system: mysql, by: 1m, for: 1m}
duration: 1m
settle: 13m
expect: {reason: primary-ahead-of-replicas, violation: no-unsafe-restart}
