version: 1
name: mysql-explore-stale-label
description: "Found by exploring mysql-explore. mysql: db-mysql-0 bore the primary label over 45 s after the majority chose another. It is prevented by label-with-quorum and heed-peers."
seed: 4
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
