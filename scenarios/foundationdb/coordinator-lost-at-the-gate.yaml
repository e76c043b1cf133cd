version: 1
name: foundationdb-coordinator-lost-at-the-gate
description: >-
  A coordinator's node dies while a change waits for the minimum uptime. The seat is moved at once, so the
  change needs one more such wait. An operator that slept through the first would need two.
nodes: 4
systems:
  foundationdb: {}
operator: {policy: hardened}
steps:
  - at: 5s
    change: {foundationdb: {revision: second}}
  - at: 20s
    loseNode: {node: {hosting: fdb-storage-1}, disk: destroyed}
duration: 1m
settle: 16m
