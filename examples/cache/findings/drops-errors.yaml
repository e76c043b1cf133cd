version: 1
name: cache-chaos-statefulset-missing
description: "Found by exploring cache-chaos, at seed 42. store: there is no StatefulSet demo."
seed: 42
nodes: 5
timings: quick
manifests: [../config/crd/bases, ../config/samples]
images: ["debian:13-slim"]
systems:
  store: {catchUp: 5s, configMap: demo, resource: Cache/demo, statefulSet: demo}
operator: {command: [bin/manager], mayExit: true, passInterval: 30s}
steps:
  - when: {operator: list, kind: Pod, phase: before}
    failApi: {kind: Pod, for: 10s}
duration: 10s
settle: 9m50s
assert:
  - {id: wrong-size, object: StatefulSet/demo, field: spec.replicas, is: {object: Cache/demo, field: spec.replicas}}
  - {id: wrong-storage, object: StatefulSet/demo, field: spec.volumeClaimTemplates.0.spec.resources.requests.storage, is: {object: Cache/demo, field: spec.storage}}
  - {id: wrong-config, object: ConfigMap/demo, field: data.config, is: {object: Cache/demo, field: spec.config}}
  - {id: pvc-left, count: {atMost: {object: Cache/demo, field: spec.replicas}}, objects: {kind: PersistentVolumeClaim}}
expect: {reason: statefulset-missing, violation: converges}
