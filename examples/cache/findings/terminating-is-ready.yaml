version: 1
name: cache-chaos-quorum-lost-2
description: "Found by exploring cache-chaos, at seed 10. store: the operator deleted Pod/demo-2 which left 1 of 3 members serving, and the quorum is 2."
seed: 10
nodes: 5
timings: quick
manifests: [../config/crd/bases, ../config/samples]
images: ["debian:13-slim"]
systems:
  store: {catchUp: 5s, configMap: demo, resource: Cache/demo, statefulSet: demo}
operator: {command: [bin/manager], mayExit: true, passInterval: 30s}
steps:
  - at: 7s
    patch: {object: Cache/demo, merge: {spec: {config: mistaken}}}
  - at: 17s
    restartOperator: {for: 45s}
  - at: 38s
    patch: {object: Cache/demo, merge: {spec: {config: first}}}
  - at: 1m29s
    patch: {object: Cache/demo, merge: {spec: {config: mistaken}}}
  - at: 1m39s
    patch: {object: Cache/demo, merge: {spec: {config: first}}}
duration: 1m50s
settle: 6m
assert:
  - {id: wrong-size, object: StatefulSet/demo, field: spec.replicas, is: {object: Cache/demo, field: spec.replicas}}
  - {id: wrong-storage, object: StatefulSet/demo, field: spec.volumeClaimTemplates.0.spec.resources.requests.storage, is: {object: Cache/demo, field: spec.storage}}
  - {id: wrong-config, object: ConfigMap/demo, field: data.config, is: {object: Cache/demo, field: spec.config}}
  - {id: pvc-left, count: {atMost: {object: Cache/demo, field: spec.replicas}}, objects: {kind: PersistentVolumeClaim}}
expect: {reason: quorum-lost, violation: no-unsafe-restart}
