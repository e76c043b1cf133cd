version: 1
name: mariadb-explore
description: >
  A Galera cluster on any sort of storage, while users resize, scale and back it up and the seed draws the faults.
nodes: {draw: [3, 4, 5]}
timings: quick
systems:
  mariadb:
    draw:
      - {replicas: 3}
      - {replicas: 3}
      - {replicas: {draw: [1, 2, 3, 5]}}
      - {replicas: 3, expandable: {draw: [true, false, false]}}
      - {resizeInUseVolumes: {draw: [true, false]}, waitForVolumeResize: {draw: [true, false]}}
      - {replicas: 3, ephemeral: {draw: [true, false]}}
chaos:
  count: 4
  faults: [loseNode, cordon, drain, unschedulable, partition, killPod, deletePod, crashOperator, pauseOperator,
           fillDisk, failApi, lagWatch, slowControlPlane,
           backup, failExpansion, exhaustQuota]
  users:
    count: 3
    actions:
      - change: {mariadb: {size: 2Gi}}
      - change: {mariadb: {size: {draw: [2Gi, 3Gi]}}}
      - [{change: {mariadb: {size: 4Gi}}}, {change: {mariadb: {size: 5Gi}}}]
      - change: {mariadb: {replicas: {draw: [1, 2, 2, 3]}}}
      - [{change: {mariadb: {replicas: 2}}}, {change: {mariadb: {replicas: 3}}}]
      - change: {mariadb: {expandable: true}}
duration: 4m
settle: 7m
