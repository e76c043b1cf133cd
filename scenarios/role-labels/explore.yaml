version: 1
name: role-labels-explore
description: >
  A group with its labellers, under the faults that can move a primary or come between an agent and the API server.
nodes: {draw: [3, 3, 5]}
timings: quick
systems:
  mysql: {roleLabels: true, replicas: {draw: [3, 3, 5]}}
workload: {writesPerSecond: 0.5}
chaos:
  count: 5
  faults: [partition, loseNode, killPod, killContainer, deletePod, failApi, lagWatch]
  users:
    count: 1
    actions:
      - change: {mysql: {revision: second}}
duration: 6m
settle: 13m
