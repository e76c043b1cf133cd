version: 1
name: minio-explore-drive-taken-while-degraded-2
description: "Found by exploring minio-explore, at seed 20. minio: the operator deleted Pod/ha-minio-1 while the drive of ha-minio-0 was down. It is prevented by all-drives-online with wait-for-healing."
seed: 20
timings: quick
systems:
  minio: {objects: 1000, release: 2023-06-02}
operator: {policy: upstream}
steps:
  - at: 10s
    addNode: {count: 2}
duration: 20s
settle: 15m
expect: {reason: drive-taken-while-degraded, violation: no-unsafe-restart}
