version: 1
name: rabbitmq-restart-forgotten
description: >-
  rabbitmq/cluster-operator v2.22.3. New settings are saved in the ConfigMap, and no pod is ever restarted for them.
timings: quick
manifests:
  - ../install.yaml
  - apiVersion: rabbitmq.com/v1beta1
    kind: RabbitmqCluster
    metadata: {name: db}
    spec: {replicas: 3, image: "server:1", resources: {requests: {cpu: 10m, memory: 10Mi}}}
images: ["server:1"]
systems:
  store: {statefulSet: db-server, service: db, resource: RabbitmqCluster/db}
operator: {command: [bin/manager], mayExit: true, passInterval: 20s, preStopWaits: true}
pods: [{selector: {app.kubernetes.io/name: db}, exec: [{command: [bash]}, {command: [sh]}]}]
steps:
  - at: 79s
    lagWatch: {kind: ConfigMap, by: 30s, for: 1m}
  - at: 80s
    patch: {object: RabbitmqCluster/db, merge: {spec: {rabbitmq: {additionalConfig: "channel_max = 100"}}}}
duration: 2m
settle: 3m
expect: {violation: same-end-state, reason: stale-config}
