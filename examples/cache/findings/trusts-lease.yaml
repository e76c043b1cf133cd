version: 1
name: cache-installed-quorum-lost
description: "Found by exploring cache-installed, at seed 47. store: the operator deleted Pod/demo-0 which left 1 of 3 members serving, and the quorum is 2."
seed: 47
nodes: 5
timings: quick
manifests: [../config/crd/bases, ../config/rbac, ../config/install.yaml, ../config/samples]
images: ["debian:13-slim"]
systems:
  store: {catchUp: 5s, configMap: demo, resource: Cache/demo, statefulSet: demo}
operator: {command: [bin/manager], deployment: {name: cache-manager}, mayExit: true, passInterval: 30s}
steps:
  - at: 9s
    partition: {isolate: [{hosting: demo-1}], for: 10s}
  - at: 40s
    patch: {object: Cache/demo, merge: {spec: {config: second}}}
duration: 50s
settle: 6m
assert:
  - {object: Cache/demo, condition: Ready}
  - {object: Deployment/cache-manager, field: status.readyReplicas, is: 2}
expect: {reason: quorum-lost, violation: no-unsafe-restart}
