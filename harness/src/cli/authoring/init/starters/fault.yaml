#
# One scenario, step by step. Run it with `shakedown run`, or on a real cluster with `--backend kind`.
version: 1
name: starter-fault
description: A node is lost just as a user asks for larger volumes.
nodes: 3
timings: quick                # Kubernetes notices a silent node in 15 s, and not 50.
systems:
  mariadb: {replicas: 3, size: 1Gi}   # Clients write to it throughout, and all is read back at the end.
steps:                        # Each has one trigger (at, after or when) and one action.
  - id: resize
    at: 10s
    change: {mariadb: {size: 2Gi}}
  - after: {step: resize, delay: 1s}
    loseNode: {node: {hosting: mariadb-1}, for: 20s}
duration: 1m                  # Then temporary faults heal,
settle: 5m                    # and the system has this long to come to rest.
