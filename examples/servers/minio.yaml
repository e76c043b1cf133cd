version: 1
name: minio
description: Four real MinIO servers go through a power cut, a partition and a drain.
nodes: 4
images: ["minio/minio:latest"]
containers: [{image: "minio/minio:*", from: host}]
manifests:
  - apiVersion: v1
    kind: Secret
    metadata: {name: minio}
    stringData: {password: only-for-a-test}
  - apiVersion: v1
    kind: Service
    metadata: {name: peers}
    spec: {clusterIP: None, publishNotReadyAddresses: true, selector: {app: minio}, ports: [{port: 9000}]}
  - apiVersion: v1
    kind: Service
    metadata: {name: minio}
    spec: {selector: {app: minio}, ports: [{port: 9000}]}
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata: {name: minio}
    spec:
      replicas: 4
      serviceName: peers
      podManagementPolicy: Parallel
      selector: {matchLabels: {app: minio}}
      template:
        metadata: {labels: {app: minio}}
        spec:
          affinity:
            podAntiAffinity:
              requiredDuringSchedulingIgnoredDuringExecution:
                - {labelSelector: {matchLabels: {app: minio}}, topologyKey: kubernetes.io/hostname}
          containers:
            - name: minio
              image: minio/minio:latest
              imagePullPolicy: IfNotPresent
              command: [sh, -ec]
              args:
                - |
                  export MINIO_ROOT_USER=admin MINIO_ROOT_PASSWORD=$PASSWORD MINIO_CI_CD=1 MINIO_UPDATE=off MINIO_BROWSER=off
                  exec minio server 'http://minio-{0...3}.peers.default.svc.cluster.local/data'
              env: [{name: PASSWORD, valueFrom: {secretKeyRef: {name: minio, key: password}}}]
              readinessProbe: {httpGet: {path: /minio/health/ready, port: 9000}}
              volumeMounts: [{name: data, mountPath: /data}]
      volumeClaimTemplates:
        - metadata: {name: data}
          spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
systems:
  store:
    statefulSet: minio
    client: {protocol: s3, user: admin, service: minio, port: 9000, password: {secret: minio, key: password}}
steps:
  - {at: 1m, loseNode: {node: {hosting: minio-0}, for: 20s}}
  - {at: 2m, partition: {isolate: [{hosting: minio-1}], for: 20s}}
  - {at: 2m30s, drain: {node: {hosting: minio-0}, for: 20s}}
duration: 3m
settle: 3m
