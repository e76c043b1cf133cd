version: 1
name: psmysql-no-way-back
description: >-
  percona/percona-server-mysql-operator v1.2.0. A request that no node can meet is taken back, and its pod stays pending.
nodes: 5
timings: quick
manifests:
  - ../deploy/bundle.yaml
  - apiVersion: ps.percona.com/v1
    kind: PerconaServerMySQL
    metadata: {name: db}
    spec:
      crVersion: 1.2.0
      updateStrategy: RollingUpdate
      upgradeOptions: {apply: disabled}
      unsafeFlags: {orchestrator: true, proxySize: true}
      backup: {enabled: false, image: "backup:1"}
      orchestrator: {enabled: false, size: 3, image: "orchestrator:1"}
      proxy:
        haproxy: {enabled: true, size: 1, image: "haproxy:1"}
        router: {enabled: false, size: 1, image: "router:1"}
      mysql:
        clusterType: async
        size: 3
        image: mysql:8.4.0
        volumeSpec: {persistentVolumeClaim: {resources: {requests: {storage: 2Gi}}}}
systems:
  store: {statefulSet: db-mysql, resource: PerconaServerMySQL/db}
operator: {command: [bin/manager], env: {DISABLE_TELEMETRY: "true"}, mayExit: true, passInterval: 20s}
pods: [{selector: {app.kubernetes.io/instance: db}, exec: [{command: [mysqld]}]}]
steps:
  - at: 150s
    patch: {object: PerconaServerMySQL/db, merge: {spec: {mysql: {resources: {requests: {cpu: "1000"}}}}}}
  - at: 190s
    patch: {object: PerconaServerMySQL/db, merge: {spec: {mysql: {resources: null}}}}
duration: 200s
settle: 6m
expect: {violation: converges, reason: member-down}
