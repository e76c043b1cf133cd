version: 1
name: found-mariadb-member-down
description: >-
  The cluster loses its quorum just before a resize, and is not recovered while the resize waits.
seed: 18
timings: quick
systems:
  mariadb: {}
operator: {policy: upstream}
steps:
  - at: 10s
    drain: {node: {hosting: mariadb-0}, for: 1s}
  - at: 14s
    killPod: {pod: mariadb-1}
  - at: 15s
    change: {mariadb: {size: 5Gi}}
duration: 33s
settle: 10m27s
expect: {reason: member-down, violation: converges}
