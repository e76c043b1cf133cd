version: 1
name: minio-explore-migration-unfinished
description: "Found by exploring minio-explore, at seed 8354. minio: the single server's Deployment minio is still there."
seed: 8354
nodes: 4
timings: quick
systems:
  minio: {}
operator: {policy: hardened}
steps:
  - when: {object: Pod/ha-minio-4, condition: Ready=False}
    cordon: {node: {hosting: ha-minio-1}}
duration: 10s
settle: 20m50s
expect: {reason: migration-unfinished, violation: converges}
