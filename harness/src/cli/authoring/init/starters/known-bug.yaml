#
# What a failure looks like. `shakedown run` on this file alone prints its whole timeline.
# Add `--policy hardened --expect pass` to see the guards fix it.
version: 1
name: starter-known-bug
description: The operator dies with the StatefulSet deleted, and never finishes the resize.
timings: quick
systems:
  mariadb: {replicas: 3, size: 1Gi}
operator: {policy: upstream}  # The built-in controller with its known flaws. `shakedown guards` lists what it lacks.
steps:
  - at: 10s
    change: {mariadb: {size: 2Gi}}
  - when: {operator: delete, kind: StatefulSet}   # After that call lands, and before the operator hears so.
    crashOperator: {for: 10s}
duration: 30s
settle: 1m
expect: {violation: converges}   # So the run is as expected, and the exit status is 0.
