version: 1
name: etcd
description: Three real etcd members go through a power cut, a partition and a drain.
images: ["quay.io/coreos/etcd:v3.4.16"]
containers: [{image: "*/etcd:*", from: host}]
manifests:
  - apiVersion: v1
    kind: Service
    metadata: {name: peers}
    spec: {clusterIP: None, publishNotReadyAddresses: true, selector: {app: etcd}, ports: [{port: 2380}]}
  - apiVersion: v1
    kind: Service
    metadata: {name: etcd}
    spec: {selector: {app: etcd}, ports: [{port: 2379}]}
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata: {name: etcd}
    spec:
      replicas: 3
      serviceName: peers
      podManagementPolicy: Parallel
      selector: {matchLabels: {app: etcd}}
      template:
        metadata: {labels: {app: etcd}}
        spec:
          affinity:
            podAntiAffinity:
              requiredDuringSchedulingIgnoredDuringExecution:
                - {labelSelector: {matchLabels: {app: etcd}}, topologyKey: kubernetes.io/hostname}
          containers:
            - name: etcd
              image: quay.io/coreos/etcd:v3.4.16
              command: [etcd]
              args:
                - --name=$(POD)
                - --data-dir=/data/etcd
                - --listen-peer-urls=http://0.0.0.0:2380
                - --listen-client-urls=http://0.0.0.0:2379
                - --advertise-client-urls=http://$(POD).peers:2379
                - --initial-advertise-peer-urls=http://$(POD).peers:2380
                - --initial-cluster=etcd-0=http://etcd-0.peers:2380,etcd-1=http://etcd-1.peers:2380,etcd-2=http://etcd-2.peers:2380
              env: [{name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]
              readinessProbe: {httpGet: {path: /health, port: 2379}}
              livenessProbe: {tcpSocket: {port: 2380}}
              volumeMounts: [{name: data, mountPath: /data}]
      volumeClaimTemplates:
        - metadata: {name: data}
          spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
systems:
  store: {statefulSet: etcd, client: {protocol: etcd, service: etcd, port: 2379}}
steps:
  - {at: 1m, loseNode: {node: {hosting: etcd-0}, for: 1m}}
  - {at: 4m, partition: {isolate: [{hosting: etcd-1}], for: 1m}}
  - {at: 7m, drain: {node: {hosting: etcd-2}, for: 1m}}
duration: 10m
settle: 5m
