version: 1
name: store-chaos-claim-terminating
description: "Found by exploring store-chaos, at seed 62. store: data-demo-3 is in use, and is marked for deletion."
seed: 62
nodes: 5
timings: quick
manifests: [../crd.json, ../store.yaml]
images: ["debian:13-slim"]
systems:
  store: {catchUp: 5s, configMap: demo, resource: Store/demo, statefulSet: demo}
steps:
  - at: 1m49s
    patch: {object: Store/demo, merge: {spec: {replicas: 5}}}
  - at: 1m49s500ms
    restartOperator: {stale: 30s, for: 5s}
duration: 2m10s
settle: 7m50s
assert:
  - {id: wrong-size, object: StatefulSet/demo, field: spec.replicas, is: {object: Store/demo, field: spec.replicas}}
  - {id: claim-left, count: {atMost: {object: Store/demo, field: spec.replicas}}, objects: {kind: PersistentVolumeClaim}}
  - {id: wrong-config, object: ConfigMap/demo, field: data.config, is: {object: Store/demo, field: spec.config}}
expect: {reason: claim-terminating, violation: converges}
