version: 1
name: foundationdb-explore
description: >
  One database under one or two operators, while users change its knobs, its layout and its version, and the
  seed draws the faults.
nodes: {draw: [3, 3, 4, 5, 6]}
timings: quick
systems:
  foundationdb:
    version: {draw: [6.3.25, 7.1.43, 7.1.57, 7.1.57]}
    redundancy: {draw: [single, double, double, double, double, double, triple]}
    operators: {draw: [1, 2]}
    storageServersPerPod: {draw: [1, 1, 1, 2]}
    testers: {draw: [0, 0, 0, 1]}
chaos:
  count: 4
  faults: [loseNode, cordon, drain, unschedulable, partition, killPod, deletePod, crashOperator, pauseOperator,
           fillDisk, failApi, lagWatch, slowControlPlane,
           loseKills, strayArgument, holdLock, delayReports, skewClock]
  users:
    count: 3
    actions:
      - change: {foundationdb: {revision: {draw: [second, third]}}}
      - change: {foundationdb: {storageRevision: {draw: [second, third]}}}
      - change: {foundationdb: {operator: {draw: [1, 2]}, revision: fourth}}
      - change: {foundationdb: {version: 7.3.43}}
      - change: {foundationdb: {version: {draw: [7.1.61, 7.3.43]}}}
      - change: {foundationdb: {storageServersPerPod: {draw: [1, 2]}}}
      # An upgrade that starts in one place, one that is called off, and one that is then tried again.
      - - change: {foundationdb: {operator: {draw: [1, 2]}, version: 7.3.43}}
        - change: {foundationdb: {version: 7.3.43}}
      - - change: {foundationdb: {operator: {draw: [1, 2]}, version: 7.3.43}}
        - change: {foundationdb: {version: 7.1.57}}
      - - change: {foundationdb: {operator: {draw: [1, 2]}, version: 7.3.43}}
        - change: {foundationdb: {version: 7.1.57}}
        - change: {foundationdb: {operator: {draw: [1, 2]}, version: 7.3.43}}
        - change: {foundationdb: {version: 7.3.43}}
      - - change: {foundationdb: {ignoreDuringRestart: {draw: [[fdb-log-1], [fdb-storage-1, fdb-log-2]]}}}
        - change: {foundationdb: {revision: fifth}}
        - change: {foundationdb: {ignoreDuringRestart: []}}
      - addNode: {}
duration: 4m
settle: 15m
