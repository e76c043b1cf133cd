#
# The way to your own operator: your objects, a model of the data in their pods, and what must stay true.
version: 1
name: starter-own-objects
description: A StatefulSet of three keeps a quorum and every write while a node is drained.
timings: quick
# operator: {command: [./my-operator]}   # A program gets a KUBECONFIG for the simulated cluster.
manifests:                    # Objects, or the paths of files: [../deploy/crd.yaml, ../deploy/sample.yaml]
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata: {name: db}
    spec:
      replicas: 3
      podManagementPolicy: Parallel
      selector: {matchLabels: {app: db}}
      template:
        metadata: {labels: {app: db}}
        spec:
          affinity:           # Without this, `explore` finds two members on the drained node.
            podAntiAffinity:
              requiredDuringSchedulingIgnoredDuringExecution:
                - {labelSelector: {matchLabels: {app: db}}, topologyKey: kubernetes.io/hostname}
          containers: [{name: db, image: "registry.k8s.io/pause:3.10"}]
      volumeClaimTemplates:
        - metadata: {name: data}
          spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
systems:
  store: {statefulSet: db}    # Treats its pods as a replicated store, so that data loss can be judged.
steps:
  - at: 10s
    drain: {node: {hosting: db-0}, for: 15s}
assert:
  - {objects: {kind: Pod, labels: {app: db}}, condition: Ready, count: {atLeast: 2}, throughout: true}
  - {object: StatefulSet/db, field: status.readyReplicas, is: 3}
duration: 40s
settle: 2m
