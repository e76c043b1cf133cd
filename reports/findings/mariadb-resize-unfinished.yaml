version: 1
name: found-mariadb-resize-unfinished
description: >-
  After a crash just past the deletion of the StatefulSet, the resize is never marked as done.
seed: 538
timings: quick
systems:
  mariadb: {}
operator: {policy: upstream}
steps:
  - at: 10s
    change: {mariadb: {replicas: 2}}
  - at: 20s
    change: {mariadb: {size: 2Gi}}
  - when: {operator: delete, kind: StatefulSet}
    crashOperator: {for: 10s}
duration: 33s
settle: 10m27s
expect: {reason: resize-unfinished, violation: converges}
