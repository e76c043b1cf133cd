version: 1
name: cache-chaos-config-outdated-2
description: "Found by exploring cache-chaos, at seed 127. store: demo-0 has not been restarted since its ConfigMap changed."
seed: 127
nodes: 5
timings: quick
manifests: [../config/crd/bases, ../config/samples]
images: ["debian:13-slim"]
systems:
  store: {catchUp: 5s, configMap: demo, resource: Cache/demo, statefulSet: demo}
operator: {command: [bin/manager], mayExit: true, passInterval: 30s}
steps:
  - at: 0s
    lagWatch: {kind: Cache, by: 5s, for: 1m}
  - at: 1s
    patch: {object: Cache/demo, merge: {spec: {replicas: 5}}}
  - id: step-2
    at: 11s
    patch: {object: Cache/demo, merge: {spec: {replicas: 3}}}
  - at: 12s
    patch: {object: Cache/demo, merge: {spec: {config: third}}}
  - when: {operator: patch, kind: ConfigMap, since: step-2}
    restartOperator: {for: 15s}
duration: 30s
settle: 9m30s
assert:
  - {id: wrong-size, object: StatefulSet/demo, field: spec.replicas, is: {object: Cache/demo, field: spec.replicas}}
  - {id: wrong-storage, object: StatefulSet/demo, field: spec.volumeClaimTemplates.0.spec.resources.requests.storage, is: {object: Cache/demo, field: spec.storage}}
  - {id: wrong-config, object: ConfigMap/demo, field: data.config, is: {object: Cache/demo, field: spec.config}}
  - {id: pvc-left, count: {atMost: {object: Cache/demo, field: spec.replicas}}, objects: {kind: PersistentVolumeClaim}}
expect: {reason: config-outdated, violation: converges}
