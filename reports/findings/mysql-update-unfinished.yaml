version: 1
name: mysql-explore-update-unfinished
description: "Found by exploring mysql-explore, at seed 7. mysql: db-mysql-0 has an old revision. It is prevented by replace-failed-pod."
seed: 8
timings: quick
systems:
  mysql: {}
operator: {policy: upstream}
steps:
  - at: 10s
    change: {mysql: {revision: broken}}
  - at: 22s
    change: {mysql: {revision: fixed}}
duration: 40s
settle: 16m20s
expect: {reason: update-unfinished, violation: converges}
