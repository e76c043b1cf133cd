version: 1
name: foundationdb-explore-process-too-young-2
description: "Found by exploring foundationdb-explore, at seed 338. foundationdb: the operator killed fdb-storage-2, fdb-storage-2#2 when fdb-storage-2 had been up for 3s, where the minimum is 1m. It is prevented by process-uptime."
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
