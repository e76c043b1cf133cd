version: 1
name: found-mysql-update-unfinished
description: >-
  A revision that cannot start is replaced by one that can, and its pod blocks the update for ever.
seed: 8
timings: quick
systems:
  mysql: {}
operator: {policy: upstream}
steps:
  - at: 10s
    change: {mysql: {revision: broken}}
  - at: 22s
    change: {mysql: {revision: fixed}}
duration: 40s
settle: 16m20s
expect: {reason: update-unfinished, violation: converges}
