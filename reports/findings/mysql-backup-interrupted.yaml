version: 1
name: found-mysql-backup-interrupted
description: >-
  With multiMaster the update is left to a rolling update, which restarts a member in the middle of a backup.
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
