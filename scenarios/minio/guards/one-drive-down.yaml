version: 1
name: minio-one-drive-down
description: >-
  Three nodes join, so three drives should move. The maintenance check would let the second go while the first
  is still down.
timings: quick
systems:
  minio: {start: single}
steps:
  - at: 10s
    addNode: {count: 3}
duration: 1m
settle: 15m
