version: 1
name: mysql-stale-cache
description: >-
  The primary changes twice while the agents' caches lag. The third primary never sees the label of the
  second, and leaves it on.
systems:
  mysql: {roleLabels: true}
operator: {policy: upstream}
steps:
  - at: 5s
    lagWatch: {kind: Pod, by: 4m, for: 4m}
  - at: 10s
    partition: {isolate: [{primaryOf: mysql}], from: [node-1, node-2, node-3], for: 15s}
  - at: 70s
    killPod: {pod: {primaryOf: mysql}}
  # Until the second primary is back. While it is away, the third would take its role whatever that is.
  - at: 70s
    failApi: {verb: patch, kind: Pod, for: 70s}
duration: 4m
settle: 5m
expect: {violation: single-primary, reason: stale-label}
