version: 1
name: store-x10
description: A modelled store of 100 members for half an hour, with a node lost for a while.
nodes: 10
manifests:
  - apiVersion: v1
    kind: Service
    metadata: {name: db}
    spec: {selector: {app: db}, ports: [{port: 80}]}
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata: {name: db}
    spec:
      replicas: 100
      serviceName: db
      podManagementPolicy: Parallel
      selector: {matchLabels: {app: db}}
      template:
        metadata: {labels: {app: db}}
        spec:
          containers:
            - name: db
              image: db
              readinessProbe: {tcpSocket: {port: 80}}
              volumeMounts: [{name: data, mountPath: /data}]
      volumeClaimTemplates:
        - metadata: {name: data}
          spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
systems:
  store: {statefulSet: db}
steps:
  - at: 5m
    loseNode: {node: node-2, for: 2m}
duration: 30m
