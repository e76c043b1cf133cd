version: 1
name: mysql-no-lone-bootstrap
description: >-
  The first server restarts while it is cut from its peers. Its agent finds no group, and must not start a
  second one.
systems:
  mysql: {roleLabels: true}
steps:
  - at: 1s
    partition: {isolate: [{hosting: db-mysql-0}], from: [node-1, node-2, node-3], for: 1m}
  - at: 2s
    killPod: {pod: db-mysql-0}
duration: 1m
settle: 2m
