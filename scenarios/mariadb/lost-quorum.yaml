version: 1
name: mariadb-lost-quorum
description: >-
  In the middle of a resize, one node dies for good and a second member crashes. The cluster is
  bootstrapped again, the lost member moves to the spare node, and the resize ends.
timings: quick
systems:
  mariadb: {replicas: 3, size: 1Gi}
nodes: 4
steps:
  - at: 10s
    change: {mariadb: {size: 2Gi}}
  - at: 11s
    loseNode: {node: {hosting: mariadb-0}, disk: destroyed}
  - at: 12s
    killPod: {pod: mariadb-1}
duration: 2m
settle: 5m
