version: 1
name: zookeeper-upgrade-failed
description: >-
  pravega/zookeeper-operator v0.2.15. An upgrade that is held up for ten minutes stays marked as failed once it is done.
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
  - at: 119s
    unschedulable: {pod: db-2, for: 15m}
  - at: 2m
    patch: {object: ZookeeperCluster/db, merge: {spec: {image: {tag: 0.2.15}}}}
duration: 18m
settle: 6m
expect: {violation: same-end-state, reason: field-differs}
