version: 1
name: druid-reverted-config
description: >-
  datainfrahq/druid-operator v1.3.1. A pod starts while a rollout is held up, and keeps settings that are then taken back.
timings: quick
manifests:
  - ../config/crd/bases
  - apiVersion: druid.apache.org/v1alpha1
    kind: Druid
    metadata: {name: db}
    spec:
      image: "server:1"
      startScript: /druid.sh
      commonConfigMountPath: /conf/common
      common.runtime.properties: "a=b"
      nodes:
        brokers: {nodeType: broker, druid.port: 8088, nodeConfigMountPath: /conf/own, runtime.properties: "a=b", replicas: 1}
        routers: {nodeType: router, druid.port: 8088, nodeConfigMountPath: /conf/own, runtime.properties: "a=b", replicas: 1}
operator: {command: [bin/manager], mayExit: true, passInterval: 10s}
steps:
  - at: 39s
    unschedulable: {pod: druid-db-brokers-0, for: 80s}
  - at: 40s
    patch: {object: Druid/db, merge: {spec: {common.runtime.properties: "a=mistaken"}}}
  - at: 60s
    deletePod: {pod: druid-db-routers-0}
  - at: 100s
    patch: {object: Druid/db, merge: {spec: {common.runtime.properties: "a=b"}}}
duration: 3m
settle: 3m
expect: {violation: same-end-state, reason: stale-config}
