version: 1
name: minio-explore
description: >
  Either store, on an old or a new release, while users add nodes and the seed draws the faults.
nodes: {draw: [3, 3, 4, 5]}
timings: quick
systems:
  minio:
    start: {draw: [single, distributed]}
    release: {draw: [2023-06-02, 2025-01-20]}
    objects: {draw: [20, 100, 100, 1000]}
chaos:
  count: 4
  faults: [loseNode, cordon, drain, unschedulable, partition, killPod, deletePod, crashOperator, pauseOperator,
           fillDisk, failApi, slowControlPlane]
  users:
    count: 2
    actions:
      - addNode: {count: {draw: [1, 1, 2, 3]}}
duration: 6m
settle: 15m
