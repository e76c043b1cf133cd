version: 1
name: mariadb-done-too-early
description: >-
  No claim shows a condition yet, so the resize is marked as done. One volume then fails to grow, and
  the status never says so.
timings: quick
systems:
  mariadb: {replicas: 3, size: 1Gi}
operator: {policy: upstream}
steps:
  - at: 1s
    failExpansion: {pod: mariadb-1}
  - at: 1s
    lagWatch: {kind: PersistentVolumeClaim, by: 2s, for: 10s}
  - at: 5s
    change: {mariadb: {size: 2Gi}}
duration: 30s
settle: 1m
expect: {violation: converges, reason: status-untrue}
