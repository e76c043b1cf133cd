version: 1
name: found-foundationdb-coordinator-killed-while-degraded
description: >-
  With one coordinator cut off, a new command line has the remaining ones killed.
seed: 372
timings: quick
systems:
  foundationdb: {}
operator: {policy: upstream}
steps:
  - at: 0s
    partition: {isolate: [{hosting: fdb-stateless-1}], for: 2m}
  - at: 10s
    change: {foundationdb: {revision: fifth}}
duration: 1m29s
settle: 15m
expect: {reason: coordinator-killed-while-degraded, violation: no-unsafe-restart}
