version: 1
name: prometheus-shard-left
description: >-
  prometheus-operator/prometheus-operator v0.88.0. The deletion of a spare shard fails, and is never tried again.
timings: quick
manifests:
  - ../example/prometheus-operator-crd
  - apiVersion: monitoring.coreos.com/v1
    kind: Prometheus
    metadata: {name: db}
    spec: {shards: 2, image: "server:1"}
images: ["server:1"]
systems:
  store: {statefulSet: prometheus-db, resource: Prometheus/db}
operator: {command: [bin/manager, "--prometheus-config-reloader=server:1"], mayExit: true, passInterval: 20s}
steps:
  - id: fewer
    at: 1m
    patch: {object: Prometheus/db, merge: {spec: {shards: 1}}}
  - when: {operator: delete, kind: StatefulSet, phase: before, since: fewer}
    failApi: {verb: delete, kind: StatefulSet, for: 10s}
duration: 90s
settle: 2m
expect: {violation: same-end-state, reason: object-left-over}
