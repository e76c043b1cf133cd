version: 1
name: found-foundationdb-versions-split-2
description: >-
  One operator registers for an upgrade and is reverted. The other later upgrades, and the processes return on two
  versions.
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
