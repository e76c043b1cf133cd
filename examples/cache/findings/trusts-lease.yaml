version: 1
name: cache-installed-quorum-lost
description: The leader is cut off until another takes over, and both then restart members. They collide in about one rollout of five.
seed: 2
nodes: 5
timings: quick
manifests: [../config/crd/bases, ../config/rbac, ../config/install.yaml, ../config/samples]
images: ["debian:13-slim"]
systems:
  store: {catchUp: 5s, configMap: demo, resource: Cache/demo, statefulSet: demo}
operator: {command: [bin/manager], deployment: {name: cache-manager}, mayExit: true, passInterval: 30s}
steps:
  - at: 20s
    partition: {isolate: [{hosting: {operator: leader}}], for: 22s}
  - at: 90s
    patch: {object: Cache/demo, merge: {spec: {config: second}}}
  - at: 150s
    patch: {object: Cache/demo, merge: {spec: {config: third}}}
  - at: 210s
    patch: {object: Cache/demo, merge: {spec: {config: fourth}}}
  - at: 270s
    patch: {object: Cache/demo, merge: {spec: {config: fifth}}}
duration: 5m
settle: 6m
assert:
  - {object: Cache/demo, condition: Ready}
  - {object: Deployment/cache-manager, field: status.readyReplicas, is: 2}
expect: {reason: quorum-lost, violation: no-unsafe-restart}
