version: 1
name: found-mysql-member-taken-while-degraded-3
description: >-
  A lagging cache of the StatefulSet lets a member be restarted while another is down.
seed: 0
timings: quick
systems:
  mysql: {roleLabels: true}
operator: {policy: upstream}
workload: {writesPerSecond: 5}
steps:
  - at: 15s
    change: {mysql: {revision: broken}}
  - at: 16s
    change: {mysql: {revision: fixed}}
  - at: 21s
    change: {mysql: {revision: second}}
  - at: 56s
    lagWatch: {kind: StatefulSet, by: 30s, merge: true, for: 1m}
duration: 1m40s
settle: 13m
expect: {reason: member-taken-while-degraded, violation: no-unsafe-restart}
