version: 1
name: mariadb-ephemeral-storage
description: >-
  There is no claim template, so every pass fails, and a cluster that works is reported as failed.
timings: quick
systems:
  mariadb: {replicas: 3, ephemeral: true}
operator: {policy: upstream}
duration: 20s
settle: 1m
expect: {violation: converges, reason: status-untrue}
