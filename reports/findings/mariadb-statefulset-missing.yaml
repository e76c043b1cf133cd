version: 1
name: mariadb-explore-statefulset-missing
description: "Found by exploring mariadb-explore, at seed 5. mariadb: there is no StatefulSet to replace lost pods. It is prevented by ignore-unused-claims."
seed: 5
timings: quick
systems:
  mariadb: {}
operator: {policy: upstream}
steps:
  - at: 2s
    change: {mariadb: {replicas: 1}}
  - at: 12s
    change: {mariadb: {size: 2Gi}}
duration: 26s
settle: 10m34s
expect: {reason: statefulset-missing, violation: converges}
