version: 1
name: found-mariadb-status-untrue-2
description: >-
  The resize is reported as done while the expansion of one volume is failing.
seed: 118
nodes: 3
timings: quick
systems:
  mariadb: {replicas: 3}
operator: {policy: upstream}
steps:
  - at: 10s
    change: {mariadb: {size: 2Gi}}
  - at: 30s
    change: {mariadb: {replicas: 2}}
  - when: {operator: create, kind: StatefulSet, phase: before}
    deletePod: {pod: mariadb-2}
  - at: 4s
    exhaustQuota: {system: mariadb, for: 15s}
  - at: 0s
    failExpansion: {pod: mariadb-1, for: 1m30s}
duration: 4m
settle: 7m
expect: {reason: status-untrue, violation: converges}
