version: 1
name: foundationdb-storage-bounce-loop
description: >-
  A storage server's command line never matches. Its restarts cause no recovery, so the uptime gate stays open
  and it is killed whenever it is up.
timings: quick
systems:
  foundationdb: {}
operator: {policy: upstream}
steps:
  - at: 60s
    strayArgument: {system: foundationdb, pods: [fdb-storage-1], for: 150s}
duration: 210s
settle: 3m
expect: {violation: no-unsafe-restart, reason: process-too-young}
