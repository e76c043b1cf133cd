version: 1
name: druid-live-claim
description: >-
  datainfrahq/druid-operator 06fd4a6. After a scale-up it sees a new PVC before its pod, and deletes it as an orphan.
timings: quick
manifests:
  - ../config/crd/bases
  - apiVersion: druid.apache.org/v1alpha1
    kind: Druid
    metadata: {name: db}
    spec:
      deleteOrphanPvc: true
      image: "server:1"
      startScript: /druid.sh
      commonConfigMountPath: /conf/common
      common.runtime.properties: "a=b"
      nodes:
        brokers:
          nodeType: broker
          druid.port: 8088
          nodeConfigMountPath: /conf/broker
          runtime.properties: "a=b"
          replicas: 1
          volumeClaimTemplates:
            - metadata: {name: data}
              spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
images: ["server:1"]
systems:
  store: {statefulSet: druid-db-brokers, resource: Druid/db}
operator: {command: [bin/manager], mayExit: true, passInterval: 10s}
steps:
  - at: 39s
    lagWatch: {kind: Pod, by: 30s, for: 30s}
  - at: 40s
    patch: {object: Druid/db, merge: {spec: {nodes: {brokers: {replicas: 3}}}}}
duration: 80s
settle: 2m
expect: {violation: converges, reason: claim-terminating}
