version: 1
name: mariadb-explore-member-down-2
description: "Found by exploring mariadb-explore, at seed 83. mariadb: mariadb-0 is in no primary component. It is prevented by keep-needed-members."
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
