version: 1
name: store-chaos-wipe-without-quorum
description: "Found by exploring store-chaos, at seed 129. store: the operator deleted PersistentVolumeClaim/data-demo-1 which left 1 of 3 members serving, and the quorum is 2."
seed: 130
nodes: 5
timings: quick
manifests: [../crd.json, ../store.yaml]
images: ["debian:13-slim"]
systems:
  store: {catchUp: 5s, configMap: demo, resource: Store/demo, statefulSet: demo}
steps:
  - id: step-1
    at: 1s
    delete: {object: Store/demo}
  - at: 20s
    apply: ../store.yaml
  - when: {operator: patch, kind: Store, subresource: status, since: step-1}
    restartOperator: {stale: 2m, for: 2s}
duration: 40s
settle: 9m20s
assert:
  - {id: wrong-size, object: StatefulSet/demo, field: spec.replicas, is: {object: Store/demo, field: spec.replicas}}
  - {id: claim-left, count: {atMost: {object: Store/demo, field: spec.replicas}}, objects: {kind: PersistentVolumeClaim}}
  - {id: wrong-config, object: ConfigMap/demo, field: data.config, is: {object: Store/demo, field: spec.config}}
expect: {reason: wipe-without-quorum, violation: no-unsafe-restart}
