version: 1
name: mariadb-explore-resize-unfinished
description: "Found by exploring mariadb-explore, at seed 538. mariadb: nothing is left to grow, but StorageResized is still False. It is prevented by ignore-unused-claims with resume-resize."
seed: 538
timings: quick
systems:
  mariadb: {}
operator: {policy: upstream}
steps:
  - at: 10s
    change: {mariadb: {replicas: 2}}
  - at: 20s
    change: {mariadb: {size: 2Gi}}
  - when: {operator: delete, kind: StatefulSet}
    crashOperator: {for: 10s}
duration: 33s
settle: 10m27s
expect: {reason: resize-unfinished, violation: converges}
