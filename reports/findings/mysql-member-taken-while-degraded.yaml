version: 1
name: found-mysql-member-taken-while-degraded
description: >-
  A delete lands but its answer is lost. The terminating pod still counts as ready, so a second member goes.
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
