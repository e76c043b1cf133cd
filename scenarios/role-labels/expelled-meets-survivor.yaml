version: 1
name: role-labels-expelled-meets-survivor
description: >-
  A primary is cut off and expelled, and then its successor's node is lost. When the first meets the one member
  that is left, the two must not pass for a majority, and the group must be started again with every write.
timings: quick
systems:
  mysql: {roleLabels: true}
steps:
  - at: 10s
    partition: {isolate: [{primaryOf: mysql}], from: [node-1, node-2, node-3], for: 30s}
  - at: 30s
    loseNode: {node: {primaryOf: mysql}, for: 10s}
duration: 1m
settle: 3m
