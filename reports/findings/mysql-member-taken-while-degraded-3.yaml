version: 1
name: mysql-explore-member-taken-while-degraded-3
description: "Found by exploring mysql-explore, at seed 0. mysql: the operator deleted Pod/db-mysql-0 while db-mysql-1 was down or cut off. It is prevented by members-in-step."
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
