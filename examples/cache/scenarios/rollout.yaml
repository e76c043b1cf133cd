version: 1
name: cache-rollout
description: A new config and larger volumes reach every member, though the operator crashes and a pod dies.
timings: quick
manifests: [../config/crd/bases, ../config/samples]
images: [debian:13-slim]
systems:
  store: {statefulSet: demo, resource: Cache/demo, configMap: demo, catchUp: 5s}
# After a crash, the new copy waits 15 s for the old lease to expire.
operator: {command: [bin/manager], mayExit: true, passInterval: 20s}
steps:
  - at: 20s
    patch: {object: Cache/demo, merge: {spec: {config: second, storage: 2Gi}}}
  - when: {operator: delete, kind: StatefulSet}
    crashOperator: {for: 5s}
  - when: {operator: delete, kind: Pod, occurrence: 2}
    killPod: {pod: demo-2}
duration: 1m30s
settle: 3m
assert:
  - {object: Cache/demo, condition: Ready}
  - {object: ConfigMap/demo, field: data.config, is: second}
  - {objects: {kind: PersistentVolumeClaim}, field: status.capacity.storage, is: 2Gi, count: 3}
  - disruptions: 3
