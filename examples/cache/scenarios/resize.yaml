version: 1
name: cache-resize
description: A user asks for larger volumes, and the operator crashes wherever the seed says.
timings: quick
manifests: [../config/crd/bases, ../config/samples]
images: [debian:13-slim]
systems:
  store: {statefulSet: demo, resource: Cache/demo, configMap: demo, catchUp: 5s}
# After a crash, the new copy waits 15 s for the old lease to expire.
operator: {command: [bin/manager], mayExit: true, passInterval: 20s}
steps:
  - at: 20s
    patch: {object: Cache/demo, merge: {spec: {storage: 2Gi}}}
chaos: {faults: [crashOperator]}
duration: 40s
settle: 2m
assert:
  - {object: StatefulSet/demo, field: spec.volumeClaimTemplates.0.spec.resources.requests.storage, is: 2Gi}
