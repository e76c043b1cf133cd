version: 1
name: found-minio-migration-unfinished
description: >-
  After a crash between deleting the old Deployment and its claim, the claim stays for ever.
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
