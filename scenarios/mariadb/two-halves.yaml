version: 1
name: mariadb-two-halves
description: >-
  One of two members is lost, and the other is bootstrapped and takes writes. Then they change places. The first
  knows nothing of those writes, and must not be bootstrapped too.
timings: quick
systems:
  mariadb: {replicas: 2}
steps:
  - at: 5s
    loseNode: {node: {hosting: mariadb-1}, for: 70s}
  - at: 70s
    loseNode: {node: {hosting: mariadb-0}, for: 80s}
duration: 150s
settle: 2m
