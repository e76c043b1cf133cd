version: 1
name: mariadb-explore-status-untrue-3
description: "Found by exploring mariadb-explore, at seed 330. mariadb: StorageResized is True, but the volume of mariadb-0 is smaller than 3Gi. It is prevented by recover-during-resize with resume-resize with run-later-phases."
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
