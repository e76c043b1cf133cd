version: 1
name: cache-chaos
description: Users scale, grow, reconfigure and re-create a cache, amid whatever faults the seed draws.
nodes: 5
timings: quick
manifests: [../config/crd/bases, ../config/samples]
images: [debian:13-slim]
systems:
  store: {statefulSet: demo, resource: Cache/demo, configMap: demo, catchUp: 5s}
# It exits when it loses its lease. It is started again after 10 s, and then waits 15 s for the old lease to expire.
operator: {command: [bin/manager], mayExit: true, passInterval: 30s}
chaos:
  count: 5
  faults: [loseNode, drain, unschedulable, partition, killPod, killPod, deletePod, pauseOperator, failApi, lagWatch,
    lagWatch, crashOperator, crashOperator, restartOperator]
  users:
    actions:
      - patch: {object: Cache/demo, merge: {spec: {replicas: {draw: [3, 5]}}}}
      - - patch: {object: Cache/demo, merge: {spec: {replicas: 5}}}
        - patch: {object: Cache/demo, merge: {spec: {replicas: 3}}}
      - patch: {object: Cache/demo, merge: {spec: {storage: 2Gi}}}
      - patch: {object: Cache/demo, merge: {spec: {config: {draw: [second, third]}}}}
      - - patch: {object: Cache/demo, merge: {spec: {config: mistaken}}}
        - patch: {object: Cache/demo, merge: {spec: {config: first}}}
      - - delete: {object: Cache/demo}
        - apply: ../config/samples/cache_v1_cache.yaml
duration: 4m
settle: 6m
assert:
  - id: wrong-size
    object: StatefulSet/demo
    field: spec.replicas
    is: {object: Cache/demo, field: spec.replicas}
  - id: wrong-storage
    object: StatefulSet/demo
    field: spec.volumeClaimTemplates.0.spec.resources.requests.storage
    is: {object: Cache/demo, field: spec.storage}
  - id: wrong-config
    object: ConfigMap/demo
    field: data.config
    is: {object: Cache/demo, field: spec.config}
  - id: pvc-left
    objects: {kind: PersistentVolumeClaim}
    count: {atMost: {object: Cache/demo, field: spec.replicas}}
