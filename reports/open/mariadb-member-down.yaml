version: 1
name: mariadb-explore-member-down
description: "Found by exploring mariadb-explore, at seed 9775. mariadb: mariadb-1 is terminating."
seed: 9775
timings: quick
systems:
  mariadb: {}
operator: {policy: hardened}
steps:
  - at: 0s
    loseNode: {node: {hosting: mariadb-1}}
  - at: 2s
    slowControlPlane: {by: 30s, for: 3m}
  - at: 7s
    change: {mariadb: {replicas: 2}}
  - at: 8s
    change: {mariadb: {size: 2Gi}}
duration: 40s
settle: 10m40s
expect: {reason: member-down, violation: converges}
