version: 1
name: minio-pending-wipes-intact-drives
description: >-
  Two nodes are drained in turn. Their pods wait beside intact drives, which are wiped with no
  maintenance check while the first replacements are still healing.
nodes: 4
timings: quick
systems:
  minio: {start: distributed, objects: 2000}
operator: {policy: upstream}
steps:
  - at: 10s
    drain: {node: {hosting: ha-minio-0}, for: 4m}
  - at: 70s
    drain: {node: {hosting: ha-minio-1}, for: 3m}
duration: 5m
settle: 20m
expect: {violation: no-unsafe-restart, reason: last-spare-shard-wiped}
