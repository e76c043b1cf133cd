version: 1
name: mysql-explore-member-taken-while-degraded-2
description: "Found by exploring mysql-explore, at seed 202. mysql: the operator deleted Pod/db-mysql-2 while db-mysql-1 was missing. It is prevented by all-members-present."
seed: 202
timings: quick
systems:
  mysql: {}
operator: {policy: upstream}
steps:
  - at: 10s
    change: {mysql: {revision: second}}
  - at: 10s
    exhaustQuota: {system: mysql, for: 1m}
duration: 1m
settle: 13m
expect: {reason: member-taken-while-degraded, violation: no-unsafe-restart}
