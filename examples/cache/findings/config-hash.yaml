version: 1
name: cache-chaos-config-outdated
description: "Found by exploring cache-chaos, at seed 66. store: demo-0 has not been restarted since its ConfigMap changed."
seed: 66
nodes: 5
timings: quick
manifests: [../config/crd/bases, ../config/samples]
images: ["debian:13-slim"]
systems:
  store: {catchUp: 5s, configMap: demo, resource: Cache/demo, statefulSet: demo}
operator: {command: [bin/manager], mayExit: true, passInterval: 30s}
steps:
  - at: 2s
    patch: {object: Cache/demo, merge: {spec: {config: mistaken}}}
  - at: 3s
    patch: {object: Cache/demo, merge: {spec: {config: first}}}
duration: 20s
settle: 9m40s
assert:
  - {id: wrong-size, object: StatefulSet/demo, field: spec.replicas, is: {object: Cache/demo, field: spec.replicas}}
  - {id: wrong-storage, object: StatefulSet/demo, field: spec.volumeClaimTemplates.0.spec.resources.requests.storage, is: {object: Cache/demo, field: spec.storage}}
  - {id: wrong-config, object: ConfigMap/demo, field: data.config, is: {object: Cache/demo, field: spec.config}}
  - {id: pvc-left, count: {atMost: {object: Cache/demo, field: spec.replicas}}, objects: {kind: PersistentVolumeClaim}}
expect: {reason: config-outdated, violation: converges}
