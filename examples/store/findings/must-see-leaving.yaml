version: 1
name: store-chaos-claim-left
description: "Found by exploring store-chaos, at seed 54. assert[1]: PersistentVolumeClaim: 4 fit (data-demo-0, data-demo-1, data-demo-2, data-demo-4), and that should be at most 3 (spec.replicas of Store/demo)."
seed: 55
nodes: 5
timings: quick
manifests: [../crd.json, ../store.yaml]
images: ["debian:13-slim"]
systems:
  store: {catchUp: 5s, configMap: demo, resource: Store/demo, statefulSet: demo}
steps:
  - at: 7s
    patch: {object: Store/demo, merge: {spec: {replicas: 5}}}
  - at: 17s
    restartOperator: {stale: 1m30s, for: 10s}
  - at: 45s
    patch: {object: Store/demo, merge: {spec: {replicas: 3}}}
duration: 1m
settle: 9m
assert:
  - {id: wrong-size, object: StatefulSet/demo, field: spec.replicas, is: {object: Store/demo, field: spec.replicas}}
  - {id: claim-left, count: {atMost: {object: Store/demo, field: spec.replicas}}, objects: {kind: PersistentVolumeClaim}}
  - {id: wrong-config, object: ConfigMap/demo, field: data.config, is: {object: Store/demo, field: spec.config}}
expect: {reason: claim-left, violation: assertions}
