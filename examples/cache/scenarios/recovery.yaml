version: 1
name: cache-recovery
description: The operator crashes, a user changes the config meanwhile, and the next copy rolls it out.
manifests: [../config/crd/bases, ../config/samples]
images: [debian:13-slim]
systems:
  store: {statefulSet: demo, resource: Cache/demo, configMap: demo, catchUp: 5s}
# After a crash, the new copy waits 15 s for the old lease to expire.
operator: {command: [bin/manager], mayExit: true, passInterval: 20s}
steps:
  - at: 1m
    crashOperator: {for: 10s}
  - at: 1m5s
    patch: {object: Cache/demo, merge: {spec: {config: second}}}
duration: 3m
settle: 3m
assert:
  - {object: Cache/demo, condition: Ready}
  - {object: ConfigMap/demo, field: data.config, is: second}
  - disruptions: 3
