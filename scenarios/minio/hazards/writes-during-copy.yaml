version: 1
name: minio-writes-during-copy
description: Clients keep their connections to the old server, and what they write behind the copy goes with its claim.
timings: quick
systems:
  minio: {start: single, objects: 100}
operator: {policy: upstream}
workload: {writesPerSecond: 5}
duration: 2m
settle: 5m
expect: {violation: no-data-loss}
