version: 1
name: cache-idle
description: Ten minutes with one rollout and no faults, to measure how fast a mostly idle operator runs.
timings: quick
manifests: [../config/crd/bases, ../config/samples]
images: [debian:13-slim]
systems:
  store: {statefulSet: demo, resource: Cache/demo, configMap: demo, catchUp: 5s}
operator: {command: [bin/manager]}
steps:
  - at: 1m
    patch: {object: Cache/demo, merge: {spec: {config: second}}}
duration: 10m
settle: 1m
assert:
  - {object: Cache/demo, condition: Ready}
  - disruptions: 3
