version: 1
name: mariadb-explore-not-scaled-down
description: "Found by exploring mariadb-explore, at seed 53. mariadb: mariadb-1 is still there. It is prevented by run-later-phases."
seed: 53
timings: quick
systems:
  mariadb: {expandable: false}
operator: {policy: upstream}
steps:
  - at: 13s
    change: {mariadb: {size: 2Gi}}
  - at: 23s
    change: {mariadb: {replicas: 1}}
duration: 41s
settle: 10m19s
expect: {reason: not-scaled-down, violation: converges}
