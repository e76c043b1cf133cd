version: 1
name: foundationdb-node-returns-late
description: >-
  One of three nodes is away until its groups have been replaced on the other two. When it is back, a storage
  group moves there, so that the old coordinator can give up its seat.
systems:
  foundationdb: {}
steps:
  - at: 100s
    loseNode: {node: {hosting: fdb-storage-1}, for: 4m}
duration: 6m
settle: 20m
