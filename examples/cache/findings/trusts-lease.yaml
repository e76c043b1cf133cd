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
  - {at: 90s, patch: {object: Cache/demo, merge: {spec: {config: v2}}}}
  - {at: 150s, patch: {object: Cache/demo, merge: {spec: {config: v3}}}}
  - {at: 210s, patch: {object: Cache/demo, merge: {spec: {config: v4}}}}
  - {at: 270s, patch: {object: Cache/demo, merge: {spec: {config: v5}}}}
  - {at: 330s, patch: {object: Cache/demo, merge: {spec: {config: v6}}}}
  - {at: 390s, patch: {object: Cache/demo, merge: {spec: {config: v7}}}}
  - {at: 450s, patch: {object: Cache/demo, merge: {spec: {config: v8}}}}
  - {at: 510s, patch: {object: Cache/demo, merge: {spec: {config: v9}}}}
  - {at: 570s, patch: {object: Cache/demo, merge: {spec: {config: v10}}}}
  - {at: 630s, patch: {object: Cache/demo, merge: {spec: {config: v11}}}}
  - {at: 690s, patch: {object: Cache/demo, merge: {spec: {config: v12}}}}
  - {at: 750s, patch: {object: Cache/demo, merge: {spec: {config: v13}}}}
  - {at: 810s, patch: {object: Cache/demo, merge: {spec: {config: v14}}}}
  - {at: 870s, patch: {object: Cache/demo, merge: {spec: {config: v15}}}}
  - {at: 930s, patch: {object: Cache/demo, merge: {spec: {config: v16}}}}
  - {at: 990s, patch: {object: Cache/demo, merge: {spec: {config: v17}}}}
duration: 17m
settle: 6m
assert:
  - {object: Cache/demo, condition: Ready}
  - {object: Deployment/cache-manager, field: status.readyReplicas, is: 2}
expect: {reason: quorum-lost, violation: no-unsafe-restart}
