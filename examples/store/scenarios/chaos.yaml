version: 1
name: store-chaos
description: Users scale, grow, reconfigure and re-create a store, amid whatever faults the seed draws.
nodes: 5
timings: quick
manifests: [../crd.json, ../store.yaml]
images: [debian:13-slim]
systems:
  store: {statefulSet: demo, resource: Store/demo, configMap: demo, catchUp: 5s}
chaos:
  count: 5
  # Its own deaths are what an operator is least often tested for, so they come twice as often.
  faults: [loseNode, drain, unschedulable, partition, killPod, deletePod, pauseOperator, failApi, lagWatch,
    crashOperator, crashOperator, restartOperator, restartOperator]
  users:
    actions:
      - patch: {object: Store/demo, merge: {spec: {replicas: {draw: [3, 5]}}}}
      - - patch: {object: Store/demo, merge: {spec: {replicas: 5}}}
        - patch: {object: Store/demo, merge: {spec: {replicas: 3}}}
      - patch: {object: Store/demo, merge: {spec: {size: 2Gi}}}
      - patch: {object: Store/demo, merge: {spec: {config: {draw: [second, third]}}}}
      # More than any node has, and then the way back.
      - - patch: {object: Store/demo, merge: {spec: {cpu: "1000"}}}
        - patch: {object: Store/demo, merge: {spec: {cpu: 10m}}}
      - - delete: {object: Store/demo}
        - apply: ../store.yaml
duration: 4m
settle: 6m
assert:
  - id: wrong-size
    object: StatefulSet/demo
    field: spec.replicas
    is: {object: Store/demo, field: spec.replicas}
  - id: claim-left
    objects: {kind: PersistentVolumeClaim}
    count: {atMost: {object: Store/demo, field: spec.replicas}}
  - id: wrong-config
    object: ConfigMap/demo
    field: data.config
    is: {object: Store/demo, field: spec.config}
