version: 1
name: mariadb-explore-member-down
description: "Found by exploring mariadb-explore. mariadb: mariadb-0 is in no primary component, mariadb-1 is in no primary component, mariadb-2 is in no primary component. It is prevented by recover-during-resize with run-later-phases."
seed: 0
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
