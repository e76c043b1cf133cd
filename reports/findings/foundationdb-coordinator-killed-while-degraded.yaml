version: 1
name: foundationdb-explore-coordinator-killed-while-degraded
description: "Found by exploring foundationdb-explore, at seed 372. foundationdb: the operator killed 6 processes with a coordinator, while another was down and none was to spare. It is prevented by full-fault-tolerance."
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
