version: 1
name: store-chaos-storage-not-grown
description: "Found by exploring store-chaos, at seed 54. store: data-demo-2 has 1Gi, and its template asks for 2Gi."
seed: 54
nodes: 5
timings: quick
manifests: [../crd.json, ../store.yaml]
images: ["debian:13-slim"]
systems:
  store: {catchUp: 5s, configMap: demo, resource: Store/demo, statefulSet: demo}
steps:
  - at: 10s
    patch: {object: Store/demo, merge: {spec: {size: 2Gi}}}
  - at: 10s26ms
    restartOperator: {for: 10s}
duration: 20s
settle: 9m40s
assert:
  - {id: wrong-size, object: StatefulSet/demo, field: spec.replicas, is: {object: Store/demo, field: spec.replicas}}
  - {id: claim-left, count: {atMost: {object: Store/demo, field: spec.replicas}}, objects: {kind: PersistentVolumeClaim}}
  - {id: wrong-config, object: ConfigMap/demo, field: data.config, is: {object: Store/demo, field: spec.config}}
expect: {reason: storage-not-grown, violation: converges}
