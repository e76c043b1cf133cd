version: 1
name: found-mariadb-member-down-2
description: >-
  A scale-down that meets a node loss leaves the last member with no quorum, for good.
seed: 83
timings: quick
systems:
  mariadb: {}
operator: {policy: upstream}
steps:
  - at: 10s
    lagWatch: {kind: MariaDB, by: 2m, for: 30s}
  - at: 23s
    change: {mariadb: {replicas: 1}}
  - at: 38s
    loseNode: {node: {hosting: mariadb-0}, for: 2s}
duration: 51s
settle: 10m9s
expect: {reason: member-down, violation: converges}
