version: 1
name: mysql-backup-race
description: A backup starts while the operator's cache of backups lags, and a pod is deleted under it.
systems:
  mysql: {}
operator: {policy: upstream}
steps:
  - at: 2s
    lagWatch: {kind: PerconaServerMySQLBackup, by: 1m, for: 1m}
  - at: 5s
    backup: {system: mysql, for: 1m}
  - at: 20s
    change: {mysql: {revision: second}}
duration: 90s
settle: 5m
expect: {violation: no-unsafe-restart, reason: backup-interrupted}
