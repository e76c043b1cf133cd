version: 1
name: etcd-storage-ignored
description: >-
  etcd-io/etcd-operator v0.2.0. A larger volume is asked for, and nothing grows or says why not.
timings: quick
manifests:
  - ../install.yaml
  - apiVersion: operator.etcd.io/v1alpha1
    kind: EtcdCluster
    metadata: {name: db}
    spec: {version: v3.5.21, size: 1, storageSpec: {volumeSizeRequest: 1Gi}}
containers: [{image: "*/etcd:*", from: servers}]
systems:
  store: {statefulSet: db, resource: EtcdCluster/db}
operator: {command: [bin/manager], mayExit: true, passInterval: 20s}
steps:
  - at: 1m
    patch: {object: EtcdCluster/db, merge: {spec: {storageSpec: {volumeSizeRequest: 2Gi}}}}
duration: 70s
settle: 1m
expect: {violation: same-end-state, reason: edit-ignored}
