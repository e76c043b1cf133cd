version: 1
name: store-rollout
description: A new configuration and larger volumes reach every member, though the operator crashes and a pod dies.
timings: quick
manifests: [../crd.json, ../store.yaml]
images: [debian:13-slim]
systems:
  store: {statefulSet: demo, resource: Store/demo, configMap: demo, catchUp: 5s}
steps:
  - at: 20s
    patch: {object: Store/demo, merge: {spec: {config: second, size: 2Gi}}}
  - when: {operator: delete, kind: StatefulSet}
    crashOperator: {for: 5s}
  - when: {operator: delete, kind: Pod, occurrence: 2}
    killPod: {pod: demo-2}
duration: 1m
settle: 3m
assert:
  - {object: Store/demo, field: status.members, is: 3}
  - {objects: {kind: PersistentVolumeClaim}, field: status.capacity.storage, is: 2Gi, count: 3}
  - disruptions: {atMost: 3}
