version: 1
name: store-resize
description: A user asks for larger volumes, and the operator crashes wherever the seed says.
timings: quick
manifests: [../crd.json, ../store.yaml]
images: [debian:13-slim]
systems:
  store: {statefulSet: demo, resource: Store/demo, configMap: demo, catchUp: 5s}
steps:
  - at: 20s
    patch: {object: Store/demo, merge: {spec: {size: 2Gi}}}
chaos: {faults: [crashOperator]}
duration: 40s
settle: 1m
