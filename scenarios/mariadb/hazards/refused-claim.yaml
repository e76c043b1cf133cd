version: 1
name: mariadb-refused-claim
description: >-
  The class cannot expand, so every pass ends in the Storage phase. When quorum is then lost, nothing
  recovers the cluster.
timings: quick
systems:
  mariadb: {replicas: 3, size: 1Gi, expandable: false}
operator: {policy: upstream}
steps:
  - at: 5s
    change: {mariadb: {size: 2Gi}}
  - at: 15s
    killPod: {pod: mariadb-0}
  - at: 15s
    killPod: {pod: mariadb-1}
duration: 30s
settle: 90s
expect: {violation: converges, reason: member-down}
