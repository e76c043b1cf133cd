version: 1
name: found-mariadb-status-untrue
description: >-
  With ephemeral storage every pass fails, and a working cluster is never reported as ready.
seed: 11
timings: quick
systems:
  mariadb: {ephemeral: true}
operator: {policy: upstream}
duration: 10s
settle: 10m50s
expect: {reason: status-untrue, violation: converges}
