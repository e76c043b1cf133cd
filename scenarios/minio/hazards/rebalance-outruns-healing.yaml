version: 1
name: minio-rebalance-outruns-healing
description: Nodes are added, and this release's maintenance check ignores healing, so drives are wiped faster than they refill.
timings: quick
systems:
  minio: {start: distributed, release: 2023-06-02, objects: 2000}
operator: {policy: upstream}
steps:
  - at: 10s
    addNode: {count: 3}
duration: 3m
settle: 15m
expect: {violation: no-unsafe-restart, reason: drive-taken-while-degraded}
