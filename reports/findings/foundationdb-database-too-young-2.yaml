version: 1
name: found-foundationdb-database-too-young-2
description: >-
  The operator changes the coordinators, which restarts the database, and bounces it in the same pass on its old
  report.
seed: 405
nodes: 4
timings: quick
systems:
  foundationdb: {testers: 1}
operator: {policy: upstream}
steps:
  - at: 15s
    change: {foundationdb: {revision: fifth}}
  - at: 25s
    drain: {node: node-3, for: 1m30s}
duration: 1m46s
settle: 15m
expect: {reason: database-too-young, violation: no-unsafe-restart}
