version: 1
name: mariadb-resize-slow-control-plane
description: A resize meets late controllers, and a patch that lands but is reported as failed.
timings: quick
systems:
  mariadb: {replicas: 3, size: 1Gi}
steps:
  - at: 1s
    slowControlPlane: {by: 3s, for: 30s}
  - at: 1s
    failApi: {verb: patch, kind: PersistentVolumeClaim, occurrence: 1, applied: true}
  - at: 5s
    change: {mariadb: {size: 2Gi}}
duration: 40s
settle: 2m
