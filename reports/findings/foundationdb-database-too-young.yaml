version: 1
name: found-foundationdb-database-too-young
description: >-
  Two operators act on one change, and the second bounces a database that the first has only just bounced.
seed: 239
nodes: 5
timings: quick
systems:
  foundationdb: {operators: 2}
operator: {policy: upstream}
steps:
  - at: 8s
    change: {foundationdb: {revision: third}}
duration: 20s
settle: 15m
expect: {reason: database-too-young, violation: no-unsafe-restart}
