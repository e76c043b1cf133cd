version: 1
name: mariadb-stuck-pod-is-not-adopted
description: >-
  A resize makes the StatefulSet anew while a lost member's pod is terminating. The new one cannot adopt that pod,
  and does not scale down until it has gone.
seed: 9775
timings: quick
systems:
  mariadb: {}
steps:
  - at: 0s
    loseNode: {node: {hosting: mariadb-1}}
  - at: 2s
    slowControlPlane: {by: 30s, for: 3m}
  - at: 7s
    change: {mariadb: {replicas: 2}}
  - at: 8s
    change: {mariadb: {size: 2Gi}}
duration: 40s
settle: 15m
faultsExceeded: fail
