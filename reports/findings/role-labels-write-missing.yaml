version: 1
name: found-role-labels-write-missing
description: >-
  The first server restarts while it is cut from its peers, and its agent starts a second group, whose writes are
  lost.
seed: 33
nodes: 4
timings: quick
systems:
  mysql: {roleLabels: true}
operator: {policy: upstream}
workload: {writesPerSecond: 0.5}
steps:
  - at: 2m9s
    killPod: {pod: {primaryOf: mysql}}
  - at: 2m10s
    partition: {isolate: [{hosting: db-mysql-0}], for: 3m}
duration: 6m
settle: 13m
expect: {reason: write-missing, violation: no-data-loss}
