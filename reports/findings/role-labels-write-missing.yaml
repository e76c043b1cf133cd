version: 1
name: role-labels-explore-write-missing
description: "Found by exploring role-labels-explore. mysql: 1 of the acknowledged writes are missing: client3-34. It is prevented by no-lone-bootstrap."
seed: 3
nodes: 4
timings: quick
systems:
  mysql: {roleLabels: true}
operator: {policy: upstream}
workload: {writesPerSecond: 0.5}
steps:
  - at: 2m9s
    killPod: {pod: {primaryOf: mysql}}
  - at: 2m10s
    partition: {isolate: [{hosting: db-mysql-0}], for: 3m}
duration: 6m
settle: 13m
expect: {reason: write-missing, violation: no-data-loss}
