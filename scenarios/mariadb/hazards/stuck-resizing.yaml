version: 1
name: mariadb-stuck-resizing
description: >-
  The operator dies between deleting the StatefulSet and marking that it waits. The next one has the
  right size, so the resize is never looked at again.
timings: quick
systems:
  mariadb: {replicas: 3, size: 1Gi}
operator: {policy: upstream}
steps:
  - at: 5s
    change: {mariadb: {size: 2Gi}}
  - when: {operator: delete, kind: StatefulSet}
    crashOperator: {for: 10s}
duration: 30s
settle: 1m
expect: {violation: converges, reason: resize-unfinished}
