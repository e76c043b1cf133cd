version: 1
name: store-smaller
description: Larger volumes are asked for, and then the old size again, which they cannot return to.
timings: quick
manifests: [../crd.json, ../store.yaml]
images: [debian:13-slim]
systems:
  store: {statefulSet: demo, resource: Store/demo, configMap: demo, catchUp: 5s}
steps:
  - at: 20s
    patch: {object: Store/demo, merge: {spec: {size: 2Gi}}}
  - at: 1m
    apply: ../store.yaml
duration: 2m
settle: 3m
assert:
  - {object: StatefulSet/demo, field: status.readyReplicas, is: 3}
  - {objects: {kind: PersistentVolumeClaim}, field: status.capacity.storage, is: 2Gi, count: 3}
