version: 1
name: mysql-explore-member-down
description: "Found by exploring mysql-explore, at seed 6741. mysql: db-mysql-0 is not at work."
seed: 6741
nodes: 5
timings: quick
systems:
  mysql: {replication: async}
operator: {policy: hardened}
steps:
  - at: 10s
    change: {mysql: {revision: second}}
  - at: 20s
    loseNode: {node: {primaryOf: mysql}}
  - when: {operator: delete, kind: PersistentVolumeClaim}
    deletePod: {pod: {primaryOf: mysql}}
duration: 3m19s
settle: 13m41s
expect: {reason: member-down, violation: converges}
