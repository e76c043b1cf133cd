version: 1
name: mysql-explore
description: >
  A group, with or without its labeller, or an asynchronous cluster, while users update, revert, back up and
  pause it and the seed draws the faults.
nodes: {draw: [3, 4, 5]}
timings: quick
systems:
  mysql:
    draw:
      - {replicas: {draw: [3, 3, 5]}, proxy: {draw: [router, haproxy]}}
      - {replicas: 3}
      - {replicas: 3, roleLabels: true}
      - {replicas: {draw: [3, 3, 5]}, roleLabels: true}
      - {replicas: 3, replication: async}
      - {replicas: {draw: [2, 3, 4, 5]}, replication: async}
      - draw:
          - {replication: {draw: [group, async]}, updateStrategy: {draw: [RollingUpdate, OnDelete]}}
          - {replication: {draw: [group, async]}, allowUnsafe: true, replicas: {draw: [1, 2, 4]}}
          - {roleLabels: true, multiMaster: true}
chaos:
  count: 4
  faults: [loseNode, cordon, drain, unschedulable, partition, killPod, deletePod, crashOperator, pauseOperator,
           fillDisk, failApi, lagWatch, slowControlPlane,
           backup, lagReplication, exhaustQuota, killContainer]
  users:
    count: 3
    actions:
      - change: {mysql: {revision: second}}
      - change: {mysql: {revision: {draw: [first, second, third]}}}
      - [{change: {mysql: {revision: broken}}}, {change: {mysql: {revision: {draw: [first, fixed]}}}}]
      - [{backup: {system: mysql, for: {draw: [30s, 2m]}}}, {change: {mysql: {revision: backed-up}}}]
      - [{change: {mysql: {pause: true}}}, {change: {mysql: {pause: false}}}]
duration: 4m
settle: 13m
