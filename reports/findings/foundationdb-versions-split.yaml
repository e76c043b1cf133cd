version: 1
name: foundationdb-explore-versions-split
description: "Found by exploring foundationdb-explore, at seed 173. foundationdb: the operator killed 5 processes though a majority of coordinators and every record would not return on one version. It is prevented by careful-ignore."
seed: 173
timings: quick
systems:
  foundationdb: {redundancy: single}
operator: {policy: upstream}
steps:
  - at: 14s
    change: {foundationdb: {operator: 1, version: 7.3.43}}
  - at: 24s
    change: {foundationdb: {ignoreDuringRestart: [fdb-log-1]}}
  - at: 2m4s
    change: {foundationdb: {ignoreDuringRestart: []}}
duration: 2m18s
settle: 16m42s
expect: {reason: versions-split, violation: no-unsafe-restart}
