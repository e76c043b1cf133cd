version: 1
name: failover
description: An operator promotes a replica when the primary's pod is not ready, and does not fence that.
nodes: 4
timings: quick
manifests: [install.yaml]
images: ["valkey/valkey:9"]
containers: [{image: "valkey/valkey:*", from: host}]
operator:
  command: [bin/failover]
  deployment: {name: failover, namespace: default}
  passInterval: 3s
systems:
  store: {statefulSet: valkey, client: {protocol: redis, service: primary, port: 6379}}
chaos: {count: 4, faults: [partition]}
duration: 3m
settle: 2m
