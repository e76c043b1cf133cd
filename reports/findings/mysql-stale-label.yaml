version: 1
name: found-mysql-stale-label
description: >-
  A primary that was cut from everything labels itself again when it reconnects.
seed: 338
nodes: 4
timings: quick
systems:
  mysql: {roleLabels: true}
operator: {policy: upstream}
steps:
  - at: 10s
    partition: {isolate: [node-4], for: 1m}
duration: 1m20s
settle: 13m
expect: {reason: stale-label, violation: single-primary}
