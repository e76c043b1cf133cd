version: 1
name: mariadb-scale-up
description: >-
  One member becomes three, and the volumes grow. Then the first loses its disk, so that every earlier write must
  come from the members that were added.
timings: quick
systems:
  mariadb: {replicas: 1, size: 1Gi}
steps:
  - at: 10s
    change: {mariadb: {replicas: 3}}
  - at: 12s
    change: {mariadb: {size: 2Gi}}
  - at: 90s
    loseNode: {node: {hosting: mariadb-0}, disk: destroyed, for: 10s}
duration: 2m
settle: 4m
