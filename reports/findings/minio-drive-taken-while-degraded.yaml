version: 1
name: minio-explore-drive-taken-while-degraded
description: "Found by exploring minio-explore, at seed 0. minio: the operator deleted Pod/ha-minio-2 while the drive of ha-minio-3 was down. It is prevented by all-drives-online."
seed: 0
timings: quick
systems:
  minio: {}
operator: {policy: upstream}
steps:
  - at: 10s
    addNode: {count: 3}
duration: 21s
settle: 15m
expect: {reason: drive-taken-while-degraded, violation: no-unsafe-restart}
