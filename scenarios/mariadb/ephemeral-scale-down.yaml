version: 1
name: mariadb-ephemeral-scale-down
description: >-
  A scale-down just after a crash leaves one member with no quorum. The retired ones had no claims, so the
  recovery must not wait for their writes.
timings: quick
systems:
  mariadb: {ephemeral: true}
steps:
  - at: 7500ms
    killPod: {pod: mariadb-1}
  - at: 10s
    change: {mariadb: {replicas: 1}}
duration: 20s
settle: 3m
