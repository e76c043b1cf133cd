version: 1
name: found-minio-last-spare-shard-wiped
description: >-
  Objects written during a partition have fewer shards, and a later rebalance wipes their last spare one.
seed: 4
timings: quick
systems:
  minio: {start: distributed}
operator: {policy: upstream}
workload: {writesPerSecond: 5}
steps:
  - at: 10s
    partition: {isolate: [{hosting: ha-minio-0}, {hosting: ha-minio-4}], for: 2m}
  - at: 2m2s
    addNode: {}
duration: 2m13s
settle: 15m
expect: {reason: last-spare-shard-wiped, violation: no-unsafe-restart}
