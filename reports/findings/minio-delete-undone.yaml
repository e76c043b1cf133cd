version: 1
name: found-minio-delete-undone
description: >-
  The deletion of the old Deployment fails after the cut-over, so the next pass copies old objects over newer ones.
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
