version: 1
name: mariadb-no-statefulset
description: >-
  The operator patches the StatefulSet that it has just deleted, and then waits for the claims. A pod that
  goes meanwhile is not replaced, so its file system never grows and the wait never ends.
timings: quick
systems:
  mariadb: {replicas: 3, size: 1Gi}
operator: {policy: upstream}
steps:
  - at: 5s
    change: {mariadb: {size: 2Gi}}
  # Gives the claims time to show that they are being resized.
  - when: {operator: patch, kind: PersistentVolumeClaim, occurrence: 2}
    pauseOperator: {for: 1s}
  # Not on the operator's call, which would be held up until the StatefulSet had gone.
  - when: {object: StatefulSet/mariadb, condition: deleted}
    deletePod: {pod: mariadb-1}
duration: 30s
settle: 1m
expect: {violation: converges, reason: statefulset-missing}
