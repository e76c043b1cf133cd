version: 1
name: store-program
description: The operator runs as a program of its own, and is killed in the middle of a resize.
timings: quick
manifests: [../crd.json, ../store.yaml]
images: [debian:13-slim]
systems:
  store: {statefulSet: demo, resource: Store/demo, configMap: demo, catchUp: 5s}
operator: {command: [store-operator], passInterval: 2s}
steps:
  - at: 15s
    patch: {object: Store/demo, merge: {spec: {size: 2Gi}}}
  - when: {operator: delete, kind: StatefulSet}
    crashOperator: {for: 3s}
duration: 30s
settle: 2m
assert:
  - {objects: {kind: PersistentVolumeClaim}, field: status.capacity.storage, is: 2Gi, count: 3}
