version: 1
name: found-mariadb-not-scaled-down
description: >-
  A class that cannot expand blocks every later phase, so a scale-down never happens.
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
