version: 1
name: mariadb-explore-status-untrue-2
description: "Found by exploring mariadb-explore, at seed 118. mariadb: StorageResized turned True, and 30 s later the volume of mariadb-2 is smaller than 2Gi. It is prevented by verify-capacity."
seed: 118
timings: quick
systems:
  mariadb: {}
operator: {policy: upstream}
steps:
  - at: 10s
    change: {mariadb: {size: 2Gi}}
  - at: 20s
    change: {mariadb: {replicas: 2}}
duration: 30s
settle: 10m30s
expect: {reason: status-untrue, violation: converges}
