version: 1
name: store-chaos-config-outdated
description: "Found by exploring store-chaos, at seed 279. store: demo-0 has not been restarted since its ConfigMap changed."
seed: 279
nodes: 5
timings: quick
manifests: [../crd.json, ../store.yaml]
images: ["debian:13-slim"]
systems:
  store: {catchUp: 5s, configMap: demo, resource: Store/demo, statefulSet: demo}
steps:
  - id: step-1
    at: 10s
    patch: {object: Store/demo, merge: {spec: {config: third}}}
  - when: {operator: patch, kind: ConfigMap, since: step-1}
    restartOperator: {for: 10s}
duration: 22s
settle: 9m38s
assert:
  - {id: wrong-size, object: StatefulSet/demo, field: spec.replicas, is: {object: Store/demo, field: spec.replicas}}
  - {id: claim-left, count: {atMost: {object: Store/demo, field: spec.replicas}}, objects: {kind: PersistentVolumeClaim}}
  - {id: wrong-config, object: ConfigMap/demo, field: data.config, is: {object: Store/demo, field: spec.config}}
expect: {reason: config-outdated, violation: converges}
