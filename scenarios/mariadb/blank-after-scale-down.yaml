version: 1
name: mariadb-blank-after-scale-down
description: >-
  The one member that a scale-down left loses its disk. The retired members' claims hold every write, so the cluster
  must be started from those and not from nothing.
timings: quick
systems:
  mariadb: {replicas: 3}
steps:
  - at: 10s
    change: {mariadb: {replicas: 1}}
  - when: {object: Pod/mariadb-2, condition: terminating}
    loseNode: {node: {hosting: mariadb-0}, disk: destroyed, for: 10s}
duration: 1m
settle: 3m
