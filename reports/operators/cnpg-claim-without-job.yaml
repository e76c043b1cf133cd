version: 1
name: cnpg-claim-without-job
description: >-
  cloudnative-pg/cloudnative-pg v1.29.2. It crashes after the first PVC and before it names a primary, and never makes the Job.
timings: quick
manifests:
  - ../install.yaml
  - {apiVersion: postgresql.cnpg.io/v1, kind: Cluster, metadata: {name: db}, spec: {instances: 1, storage: {size: 1Gi}}}
systems:
  store: {pods: {labels: {cnpg.io/cluster: db}}, resource: Cluster/db}
operator: {command: [bin/manager], mayExit: true, passInterval: 20s}
steps:
  - when: {operator: create, kind: PersistentVolumeClaim}
    crashOperator: {for: 5s}
duration: 1m
settle: 3m
expect: {violation: converges, reason: member-down}
