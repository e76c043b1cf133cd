version: 1
name: mariadb-explore-storage-not-grown
description: "Found by exploring mariadb-explore, at seed 1. mariadb: the volume of mariadb-0 is smaller than 5Gi. It is prevented by resume-resize."
seed: 1
timings: quick
systems:
  mariadb: {}
operator: {policy: upstream}
steps:
  - at: 17s
    change: {mariadb: {size: 4Gi}}
  - at: 17s
    change: {mariadb: {size: 5Gi}}
duration: 30s
settle: 10m30s
expect: {reason: storage-not-grown, violation: converges}
