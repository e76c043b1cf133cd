version: 1
name: cache-failover
description: Two copies run from the install. Their webhook is cut off, and the leader is frozen and crashed, amid a rollout.
timings: quick
manifests: [../config/crd/bases, ../config/rbac, ../config/install.yaml, ../config/samples]
images: [debian:13-slim]
systems:
  store: {statefulSet: demo, resource: Cache/demo, configMap: demo, catchUp: 5s}
operator:
  command: [bin/manager]
  mayExit: true
  passInterval: 3s
steps:
  - {id: up, when: {object: Cache/demo, condition: Ready}, failWebhook: {for: 12s}}
  - {after: {step: up, delay: 1s}, patch: {object: Cache/demo, merge: {spec: {config: second}}}}
  - {after: {step: up, delay: 15s}, pauseOperator: {only: leader, for: 22s}}
  - {after: {step: up, delay: 42s}, crashOperator: {only: leader, for: 5s}}
duration: 55s
settle: 3m
assert:
  - {object: Cache/demo, condition: Ready}
  - {object: Deployment/cache-manager, cel: self.status.readyReplicas == self.spec.replicas}
