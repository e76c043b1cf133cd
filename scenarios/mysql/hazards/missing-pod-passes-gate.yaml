version: 1
name: mysql-missing-pod-passes-gate
description: >-
  A quota keeps a deleted pod from being made again. Two of two pods are ready, so the next one goes too.
systems:
  mysql: {}
operator: {policy: upstream}
steps:
  - at: 5s
    exhaustQuota: {system: mysql, for: 80s}
  - at: 10s
    change: {mysql: {revision: second}}
duration: 90s
settle: 5m
expect: {violation: no-unsafe-restart, reason: group-majority-lost}
