version: 1
name: mysql-explore-member-taken-while-degraded
description: "Found by exploring mysql-explore, at seed 73. mysql: the operator deleted Pod/db-mysql-2 while db-mysql-1 was leaving. It is prevented by none-leaving."
seed: 74
timings: quick
systems:
  mysql: {}
operator: {policy: upstream}
steps:
  - at: 10s
    failApi: {verb: delete, kind: Pod, applied: true, for: 1m30s}
  - at: 20s
    change: {mysql: {revision: third}}
duration: 30s
settle: 13m
expect: {reason: member-taken-while-degraded, violation: no-unsafe-restart}
