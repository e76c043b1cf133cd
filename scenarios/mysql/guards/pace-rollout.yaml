version: 1
name: mysql-pace-rollout
description: >-
  The user has chosen a rolling update, and asks for one during a backup. Kubernetes would restart the pods at once.
systems:
  mysql: {updateStrategy: RollingUpdate}
steps:
  - at: 5s
    backup: {system: mysql, for: 40s}
  - at: 10s
    change: {mysql: {revision: second}}
duration: 1m
settle: 5m
