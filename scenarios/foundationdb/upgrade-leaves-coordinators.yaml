version: 1
name: foundationdb-upgrade-leaves-coordinators
description: >-
  Two of the three storage servers are to be ignored in restarts. An upgrade goes ahead without them, and
  neither version has a whole database.
timings: quick
systems:
  foundationdb: {ignoreDuringRestart: [fdb-storage-1, fdb-storage-2]}
operator: {policy: upstream}
steps:
  - at: 5s
    change: {foundationdb: {version: 7.3.43}}
  - at: 90s
    change: {foundationdb: {ignoreDuringRestart: []}}
duration: 90s
settle: 5m
expect: {violation: no-unsafe-restart, reason: versions-split}
