version: 1
name: role-labels-expelled-writer-looks-well
description: >-
  A writer of a multi-primary group is expelled and comes back in touch during an update. Until it learns of that, it
  lists every member as online.
timings: quick
systems:
  mysql: {multiMaster: true, roleLabels: true}
steps:
  - at: 10s
    partition: {isolate: [{hosting: db-mysql-0}], from: [{hosting: db-mysql-1}, {hosting: db-mysql-2}], for: 15s}
  - at: 11s
    change: {mysql: {revision: second}}
duration: 30s
settle: 13m
