version: 1
name: valkey
description: A real Valkey primary and two replicas, which sync every write, go through a power cut, a partition and a drain.
images: ["valkey/valkey:9"]
containers: [{image: "valkey/valkey:*", from: host}]
manifests:
  - apiVersion: v1
    kind: Service
    metadata: {name: valkey}
    spec: {clusterIP: None, selector: {app: valkey}, ports: [{port: 6379}]}
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata: {name: valkey}
    spec:
      replicas: 3
      serviceName: valkey
      selector: {matchLabels: {app: valkey}}
      template:
        metadata: {labels: {app: valkey}}
        spec:
          affinity:
            podAntiAffinity:
              requiredDuringSchedulingIgnoredDuringExecution:
                - {labelSelector: {matchLabels: {app: valkey}}, topologyKey: kubernetes.io/hostname}
          containers:
            - name: valkey
              image: valkey/valkey:9
              command: [sh, -c]
              args:
                - |
                  [ "$HOSTNAME" = valkey-0 ] || follow="--replicaof valkey-0.valkey 6379"
                  exec valkey-server --dir /data --protected-mode no --save "" --appendonly yes --appendfsync always $follow
              readinessProbe: {exec: {command: [valkey-cli, ping]}}
              volumeMounts: [{name: data, mountPath: /data}]
      volumeClaimTemplates:
        - metadata: {name: data}
          spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
systems:
  store: {statefulSet: valkey, client: {protocol: redis, service: valkey, port: 6379}}
steps:
  - {at: 1m, loseNode: {node: {hosting: valkey-0}, for: 1m}}
  - {at: 4m, partition: {isolate: [{hosting: valkey-1}], for: 1m}}
  - {at: 7m, drain: {node: {hosting: valkey-0}, for: 1m}}
duration: 10m
settle: 5m
