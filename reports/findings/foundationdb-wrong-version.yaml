version: 1
name: foundationdb-explore-wrong-version
description: "Found by exploring foundationdb-explore, at seed 0. foundationdb: fdb-stateless-1 runs 7.1.57, not 7.3.43. It is prevented by ignore-testers."
seed: 0
timings: quick
systems:
  foundationdb: {testers: 1}
operator: {policy: upstream}
steps:
  - at: 16s
    change: {foundationdb: {version: 7.3.43}}
duration: 30s
settle: 18m30s
expect: {reason: wrong-version, violation: converges}
