version: 1
name: found-foundationdb-process-too-young-2
description: >-
  A storage server whose command line never matches is killed again seconds after it is back.
seed: 338
timings: quick
systems:
  foundationdb: {storageServersPerPod: 2}
operator: {policy: upstream}
steps:
  - at: 1m50s
    strayArgument: {system: foundationdb, pods: [fdb-storage-2], for: 10s}
duration: 2m
settle: 15m
expect: {reason: process-too-young, violation: no-unsafe-restart}
