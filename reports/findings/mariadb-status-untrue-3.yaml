version: 1
name: found-mariadb-status-untrue-3
description: >-
  After two resizes a second apart, success is reported although the volumes have only the first size.
seed: 332
timings: quick
systems:
  mariadb: {}
operator: {policy: upstream}
steps:
  - at: 11s
    change: {mariadb: {size: 2Gi}}
  - at: 12s
    change: {mariadb: {size: 3Gi}}
duration: 30s
settle: 10m30s
expect: {reason: status-untrue, violation: converges}
