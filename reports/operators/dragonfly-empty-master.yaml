version: 1
name: dragonfly-empty-master
description: >-
  dragonflydb/dragonfly-operator v1.5.0. The master is replaced while the operator is down, and the empty newcomer is elected.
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
  - at: 110s
    crashOperator: {for: 10s}
  - at: 111s
    deletePod: {pod: db-0}
duration: 130s
settle: 3m
expect: {violation: no-data-loss, reason: write-missing}
