version: 1
name: found-mysql-member-taken-while-degraded-2
description: >-
  A deleted pod cannot be made again, so the rest look complete and the next goes too.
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
