version: 1
name: cluster-x10
description: As `cluster`, with 1,000 nodes and 5,000 pods.
nodes: 1000
manifests:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec:
      replicas: 4000
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec:
          containers: [{name: web, image: web, resources: {requests: {cpu: 500m, memory: 1Gi}}}]
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata: {name: db}
    spec:
      replicas: 1000
      podManagementPolicy: Parallel
      selector: {matchLabels: {app: db}}
      template:
        metadata: {labels: {app: db}}
        spec:
          containers: [{name: db, image: db, resources: {requests: {cpu: "1", memory: 4Gi}}}]
      volumeClaimTemplates:
        - metadata: {name: data}
          spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
  - apiVersion: v1
    kind: Service
    metadata: {name: db}
    spec: {selector: {app: db}, ports: [{port: 5432}]}
steps:
  - at: 10m
    loseNode: {node: {hosting: db-0}, for: 20m}
assert:
  - {object: Deployment/web, field: status.readyReplicas, is: 4000}
  - {object: StatefulSet/db, field: status.readyReplicas, is: 1000}
duration: 1h
