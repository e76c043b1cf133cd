version: 1
name: mysql-newcomer-takes-a-node
description: >-
  The primary is deleted just as a lost member starts afresh, which may then land on the primary's node.
seed: 3
nodes: 5
timings: quick
systems:
  mysql: {replication: async}
steps:
  - at: 10s
    change: {mysql: {revision: second}}
  - at: 20s
    loseNode: {node: {primaryOf: mysql}}
  - when: {operator: delete, kind: PersistentVolumeClaim}
    deletePod: {pod: {primaryOf: mysql}}
duration: 3m19s
settle: 15m
faultsExceeded: fail
