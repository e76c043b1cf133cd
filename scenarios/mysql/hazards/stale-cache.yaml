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
    lagWatch: {kind: Pod, by: 3m, for: 3m}
  - at: 10s
    partition: {isolate: [{primaryOf: mysql}], from: [node-1, node-2, node-3], for: 15s}
  - at: 70s
    killPod: {pod: {primaryOf: mysql}}
duration: 3m
settle: 5m
expect: {violation: single-primary, reason: stale-label}
