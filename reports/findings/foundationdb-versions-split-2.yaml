version: 1
name: foundationdb-explore-versions-split-2
description: "Found by exploring foundationdb-explore, at seed 579. foundationdb: the operator killed 18 processes though a majority of coordinators and every record would not return on one version. It is prevented by withdraw-registration."
seed: 579
timings: quick
systems:
  foundationdb: {operators: 2}
operator: {policy: upstream}
steps:
  - at: 40s
    change: {foundationdb: {operator: 2, version: 7.3.43}}
  - at: 1m20s
    change: {foundationdb: {version: 7.1.57}}
  - at: 1m30s
    change: {foundationdb: {operator: 1, version: 7.3.43}}
duration: 1m54s
settle: 17m6s
expect: {reason: versions-split, violation: no-unsafe-restart}
