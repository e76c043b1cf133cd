#
# Here the seed picks the steps. `shakedown explore` tries many seeds, and shrinks each failure to a short file.
# Add `--policy upstream` to see it find some.
version: 1
name: starter-chaos
description: Users resize a cluster while the seed draws the faults.
nodes: {draw: [3, 4]}         # The seed picks one.
timings: quick
systems:
  mariadb: {replicas: 3, size: 1Gi}
chaos:
  count: 2                    # Up to so many faults in a run.
  faults: [crashOperator, failApi, killPod, partition]
  users:
    count: 1
    actions:
      - change: {mariadb: {size: {draw: [2Gi, 3Gi]}}}
duration: 1m
settle: 5m
