version: 1
name: mysql-explore-primary-ahead-of-replicas
description: "Found by exploring mysql-explore, at seed 289. mysql: the operator deleted Pod/db-mysql-0 when it was the primary, and no other member had all that it had acknowledged. It is prevented by switchover."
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
