version: 1
name: found-mariadb-storage-not-grown
description: >-
  A second resize on the heels of the first is never carried out.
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
