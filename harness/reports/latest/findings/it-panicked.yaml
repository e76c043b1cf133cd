version: 1
name: it-panicked
description: "Found by exploring it, at seed 0. the operator panicked: called `Result::unwrap()` on an `Err` value: Api(Status { status: Some(Failure), code: 500, message: \"a failApi step failed this call\", metadata: Some(ListMeta { continue_: None, remaining_item_count: None, resource_version: None, self_link: None }), reason: \"InternalError\", details: None })."
seed: 0
timings: quick
manifests:
  - {apiVersion: v1, kind: ConfigMap, data: {key: first}, metadata: {name: map}}
  - {apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: {podManagementPolicy: Parallel, replicas: 3, selector: {matchLabels: {app: db}}, template: {metadata: {labels: {app: db}}, spec: {affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{labelSelector: {matchLabels: {app: db}}, topologyKey: kubernetes.io/hostname}]}}, containers: [{name: db, image: db, lifecycle: {preStop: {exec: {command: [sh, "-c", await-quorum]}}}, readinessProbe: {exec: {command: [ready]}, periodSeconds: 1}}]}}, volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]}}
systems:
  store: {statefulSet: db}
operator: {}
steps:
  - at: 0s
    failApi: {verb: get, kind: ConfigMap, name: map, occurrence: 1}
duration: 10s
settle: 2m
expect: {reason: panicked, violation: operator-alive}
