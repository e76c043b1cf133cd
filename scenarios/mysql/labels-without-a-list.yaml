version: 1
name: mysql-labels-without-a-list
description: The primary is cut off while pods cannot be listed. Its successor must take its label all the same.
systems:
  mysql: {roleLabels: true}
steps:
  - at: 5s
    failApi: {verb: list, kind: Pod, for: 100s}
  - at: 10s
    partition: {isolate: [{primaryOf: mysql}], from: [node-1, node-2, node-3], for: 90s}
duration: 2m
settle: 3m
