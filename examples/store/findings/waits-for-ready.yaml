version: 1
name: store-chaos-member-down
description: "Found by exploring store-chaos, at seed 13. store: demo-2 does not serve."
seed: 13
nodes: 5
timings: quick
manifests: [../crd.json, ../store.yaml]
images: ["debian:13-slim"]
systems:
  store: {catchUp: 5s, configMap: demo, resource: Store/demo, statefulSet: demo}
steps:
  - at: 16s
    patch: {object: Store/demo, merge: {spec: {cpu: "1000"}}}
  - at: 26s
    patch: {object: Store/demo, merge: {spec: {cpu: 10m}}}
duration: 39s
settle: 9m21s
assert:
  - {id: wrong-size, object: StatefulSet/demo, field: spec.replicas, is: {object: Store/demo, field: spec.replicas}}
  - {id: claim-left, count: {atMost: {object: Store/demo, field: spec.replicas}}, objects: {kind: PersistentVolumeClaim}}
  - {id: wrong-config, object: ConfigMap/demo, field: data.config, is: {object: Store/demo, field: spec.config}}
expect: {reason: member-down, violation: converges}
