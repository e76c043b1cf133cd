version: 1
name: mysql-retry-soon
description: >-
  Passes fail for six minutes. The update must begin soon after, and not when a doubling wait has run out.
systems:
  mysql: {}
workload: {writesPerSecond: 0.1}
steps:
  - at: 1s
    failApi: {verb: patch, kind: StatefulSet, for: 6m}
  - at: 2s
    change: {mysql: {revision: second}}
duration: 6m
settle: 5m
