# One object of each kind whose table no other command shows.
apiVersion: v1
kind: List
items:
  - apiVersion: batch/v1
    kind: Job
    metadata: {name: record}
    spec:
      suspend: true
      parallelism: 2
      template: {spec: {restartPolicy: Never, containers: [{name: main, image: "app:1"}]}}
  - apiVersion: coordination.k8s.io/v1
    kind: Lease
    metadata: {name: record}
    spec: {holderIdentity: me}
  - apiVersion: networking.k8s.io/v1
    kind: NetworkPolicy
    metadata: {name: record}
    spec:
      podSelector:
        matchLabels: {tier: back}
        matchExpressions: [{key: app, operator: In, values: [y1, x1]}, {key: old, operator: DoesNotExist}]
  - apiVersion: v1
    kind: LimitRange
    metadata: {name: record}
    spec: {limits: []}
  - apiVersion: v1
    kind: Event
    metadata: {name: record}
    involvedObject: {apiVersion: v1, kind: ConfigMap, namespace: demo, name: settings}
    type: Normal
    reason: Noted
    message: Something happened
    source: {component: tester}
    firstTimestamp: "2024-12-31T00:00:00Z"
    lastTimestamp: "2024-12-31T00:00:00Z"
    count: 2
