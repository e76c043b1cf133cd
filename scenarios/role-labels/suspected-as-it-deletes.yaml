version: 1
name: role-labels-suspected-as-it-deletes
description: A cut member is first suspected between the last query of an update and its delete, which is no fault of the operator.
seed: 4
timings: quick
systems:
  mysql: {roleLabels: true}
workload: {writesPerSecond: 0.5}
steps:
  - at: 1m32s
    change: {mysql: {revision: second}}
  - at: 1m32s100ms
    partition: {isolate: [{hosting: db-mysql-2}], from: [node-1, node-2, node-3], for: 15s}
duration: 1m50s
settle: 13m
