version: 1
name: mysql-explore-backup-interrupted
description: "Found by exploring mysql-explore, at seed 46. mysql: the operator deleted Pod/db-mysql-2 while a backup was running. It is prevented by pace-rollout."
seed: 48
timings: quick
systems:
  mysql: {multiMaster: true, roleLabels: true}
operator: {policy: upstream}
steps:
  - at: 10s
    backup: {system: mysql, for: 10s}
  - at: 14s
    change: {mysql: {revision: broken}}
duration: 32s
settle: 13m
expect: {reason: backup-interrupted, violation: no-unsafe-restart}
