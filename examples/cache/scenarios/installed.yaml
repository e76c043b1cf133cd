version: 1
name: cache-installed
description: Two copies run from the install, with its RBAC and its webhook, and faults take the leader amid rollouts.
nodes: 5
timings: quick
manifests: [../config/crd/bases, ../config/rbac, ../config/install.yaml, ../config/samples]
images: [debian:13-slim]
systems:
  store: {statefulSet: demo, resource: Cache/demo, configMap: demo, catchUp: 5s}
operator:
  command: [bin/manager]
  deployment: {name: cache-manager}
  mayExit: true
  passInterval: 30s
steps:
  - at: 40s
    patch: {object: Cache/demo, merge: {spec: {config: second}}}
chaos:
  users: {actions: [{patch: {object: Cache/demo, merge: {spec: {config: {draw: [third, fourth]}}}}}]}
  faults: [partition, partition, partition, pauseOperator, crashOperator, loseNode, drain]
duration: 2m
settle: 6m
assert:
  - {object: Cache/demo, condition: Ready}
  - {object: Deployment/cache-manager, field: status.readyReplicas, is: 2}
