version: 1
name: zookeeper-no-way-back
description: >-
  pravega/zookeeper-operator v0.2.15. A request that no node can meet is taken back, and its pod stays pending.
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
    patch: {object: ZookeeperCluster/db, merge: {spec: {pod: {resources: {requests: {cpu: "1000"}}}}}}
  - at: 160s
    patch: {object: ZookeeperCluster/db, merge: {spec: {pod: {resources: {requests: null}}}}}
duration: 3m
settle: 6m
expect: {violation: converges, reason: member-down}
