version: 1
name: minio-explore-write-missing
description: "Found by exploring minio-explore, at seed 0. minio: 5 of the acknowledged writes are missing: client0-60, client1-54, client2-59, client2-60, client3-58. It is prevented by fence-old-store."
seed: 0
timings: quick
systems:
  minio: {objects: 100}
operator: {policy: upstream}
workload: {writesPerSecond: 5}
steps:
  - at: 0s
    failApi: {verb: get, kind: StatefulSet, name: ha-minio, occurrence: 1}
duration: 10s
settle: 15m
expect: {reason: write-missing, violation: no-data-loss}
