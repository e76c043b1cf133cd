version: 1
name: cache-chaos-quorum-lost
description: "Found by exploring cache-chaos, at seed 117. store: the operator deleted Pod/demo-1 which left 1 of 3 members serving, and the quorum is 2."
seed: 117
nodes: 5
timings: quick
manifests: [../config/crd/bases, ../config/samples]
images: ["debian:13-slim"]
systems:
  store: {catchUp: 5s, configMap: demo, resource: Cache/demo, statefulSet: demo}
operator: {command: [bin/manager], mayExit: true, passInterval: 30s}
steps:
  - at: 22s
    lagWatch: {kind: Pod, by: 30s, for: 10s}
  - at: 24s
    patch: {object: Cache/demo, merge: {spec: {config: second}}}
duration: 40s
settle: 6m
assert:
  - {id: wrong-size, object: StatefulSet/demo, field: spec.replicas, is: {object: Cache/demo, field: spec.replicas}}
  - {id: wrong-storage, object: StatefulSet/demo, field: spec.volumeClaimTemplates.0.spec.resources.requests.storage, is: {object: Cache/demo, field: spec.storage}}
  - {id: wrong-config, object: ConfigMap/demo, field: data.config, is: {object: Cache/demo, field: spec.config}}
  - {id: pvc-left, count: {atMost: {object: Cache/demo, field: spec.replicas}}, objects: {kind: PersistentVolumeClaim}}
expect: {reason: quorum-lost, violation: no-unsafe-restart}
