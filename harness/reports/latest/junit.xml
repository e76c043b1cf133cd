<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="shakedown explore" tests="1" skipped="0" failures="1" errors="0">
    <testsuite name="shakedown explore" tests="1" skipped="0" errors="0" failures="1">
        <testcase name="it" classname="shakedown">
            <failure message="1 finding in 2 runs. The operator stopped by itself, or hung. operator-alive (panicked): the operator panicked: called `Result::unwrap()` on an `Err` value: Api(Status { status: Some(Failure), code: 500, message: &quot;a failApi step failed this call&quot;, metadata: Some(ListMeta { continue_: None, remaining_item_count: None, resource_version: None, self_link: None }), reason: &quot;InternalError&quot;, details: None })" type="operator-alive/panicked">1 finding in 2 runs. The operator stopped by itself, or hung.
operator-alive (panicked): the operator panicked: called `Result::unwrap()` on an `Err` value: Api(Status { status: Some(Failure), code: 500, message: &quot;a failApi step failed this call&quot;, metadata: Some(ListMeta { continue_: None, remaining_item_count: None, resource_version: None, self_link: None }), reason: &quot;InternalError&quot;, details: None })
replay: .run(&quot;reports/latest/findings/it-panicked.yaml&quot;)
version: 1
name: it-panicked
description: &quot;Found by exploring it, at seed 0. the operator panicked: called `Result::unwrap()` on an `Err` value: Api(Status { status: Some(Failure), code: 500, message: \&quot;a failApi step failed this call\&quot;, metadata: Some(ListMeta { continue_: None, remaining_item_count: None, resource_version: None, self_link: None }), reason: \&quot;InternalError\&quot;, details: None }).&quot;
seed: 0
timings: quick
manifests:
  - {apiVersion: v1, kind: ConfigMap, data: {key: first}, metadata: {name: map}}
  - {apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: {podManagementPolicy: Parallel, replicas: 3, selector: {matchLabels: {app: db}}, template: {metadata: {labels: {app: db}}, spec: {affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{labelSelector: {matchLabels: {app: db}}, topologyKey: kubernetes.io/hostname}]}}, containers: [{name: db, image: db, lifecycle: {preStop: {exec: {command: [sh, &quot;-c&quot;, await-quorum]}}}, readinessProbe: {exec: {command: [ready]}, periodSeconds: 1}}]}}, volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]}}
systems:
  store: {statefulSet: db}
operator: {}
steps:
  - at: 0s
    failApi: {verb: get, kind: ConfigMap, name: map, occurrence: 1}
duration: 10s
settle: 2m
expect: {reason: panicked, violation: operator-alive}
1 seed from 0: 0 passed, 0 failed, 1 inconclusive; your operator; expects a pass.
Checked: converges, no-data-loss, no-unsafe-restart, operator-alive.
Outages in 1 seed: the longest was 10.7 s, in seed 0.
1 run may hide a violation.
Seed 0 is in doubt: store: the operator deleted Pod/db-1 which left 1 of 3 members serving, and the quorum is 2, unless its preStop hook waits for the others. Say whether it does, in `operator.preStopWaits`.</failure>
        </testcase>
    </testsuite>
</testsuites>
