version: 1
name: dragonfly-phase-overwritten
description: >-
  dragonflydb/dragonfly-operator v1.6.1. A stale read overwrites the phase Ready, without which nothing is rolled out.
timings: quick
manifests:
  - ../install.yaml
  - {apiVersion: dragonflydb.io/v1alpha1, kind: Dragonfly, metadata: {name: db}, spec: {replicas: 3}}
  - {apiVersion: v1, kind: Service, metadata: {name: admin}, spec: {selector: {app: db, role: master}, ports: [{port: 9999}]}}
containers:
  - image: "*/dragonfly:*"
    from: servers
    entrypoint: [sh, -c, "exec valkey-server --port 9999 --protected-mode no --save ''"]
systems:
  store: {statefulSet: db, resource: Dragonfly/db, client: {protocol: redis, service: admin, port: 9999}}
operator: {command: [bin/manager], mayExit: true, passInterval: 20s}
steps:
  - when: {operator: create, kind: PodDisruptionBudget, phase: before}
    lagWatch: {kind: Dragonfly, by: 45s, merge: true, for: 2m}
duration: 2m
settle: 3m
expect: {violation: same-end-state, reason: field-differs}
