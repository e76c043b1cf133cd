version: 1
name: minio-explore-server-down
description: "Found by exploring minio-explore, at seed 297. minio: ha-minio-0 has a blank drive, ha-minio-1 is healing. It is prevented by useful-move."
seed: 297
timings: quick
systems:
  minio: {}
operator: {policy: upstream}
steps:
  - at: 10s
    addNode: {}
  - at: 1m10s
    cordon: {node: node-3}
duration: 1m24s
settle: 19m36s
expect: {reason: server-down, violation: converges}
