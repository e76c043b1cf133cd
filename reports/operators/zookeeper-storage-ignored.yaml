version: 1
name: zookeeper-storage-ignored
description: >-
  pravega/zookeeper-operator v0.2.15. A larger volume is asked for, and nothing grows or says why not.
nodes: 5
timings: quick
manifests:
  - ../install.yaml
  - apiVersion: zookeeper.pravega.io/v1beta1
    kind: ZookeeperCluster
    metadata: {name: db}
    spec: {replicas: 3, image: {tag: 0.2.14}}
systems:
  store: {statefulSet: db, resource: ZookeeperCluster/db}
operator: {command: [bin/manager], mayExit: true, passInterval: 20s, preStopWaits: false}
steps:
  # This spares the operator its one call to ZooKeeper.
  - at: 0s
    patch: {object: ZookeeperCluster/db, subresource: status, merge: {status: {metaRootCreated: true}}}
  - at: 2m
    patch: {object: ZookeeperCluster/db, merge: {spec: {persistence: {spec: {resources: {requests: {storage: 40Gi}}}}}}}
duration: 130s
settle: 2m
expect: {violation: same-end-state, reason: edit-ignored}
