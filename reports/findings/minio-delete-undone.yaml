version: 1
name: minio-explore-delete-undone
description: "Found by exploring minio-explore, at seed 5. minio: 1 of the acknowledged writes were deletes, and were undone: client2-5. It is prevented by copy-once with fence-old-store."
seed: 5
timings: quick
systems:
  minio: {}
operator: {policy: upstream}
steps:
  - when: {operator: delete, kind: Deployment, phase: before}
    failApi: {verb: delete, kind: Deployment, for: 15s}
duration: 40s
settle: 15m
expect: {reason: delete-undone, violation: no-data-loss}
