version: 1
name: minio-explore-migration-unfinished
description: "Found by exploring minio-explore, at seed 22. minio: the single server's claim minio-pv-claim is still there. It is prevented by finish-clean-up."
seed: 22
timings: quick
systems:
  minio: {}
operator: {policy: upstream}
steps:
  - when: {operator: delete, kind: Deployment}
    crashOperator: {for: 2s}
duration: 40s
settle: 20m20s
expect: {reason: migration-unfinished, violation: converges}
