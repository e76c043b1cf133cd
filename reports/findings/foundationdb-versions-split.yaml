version: 1
name: found-foundationdb-versions-split
description: >-
  An upgrade leaves out the processes that the user has asked it to ignore, although the database cannot do without
  them.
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
