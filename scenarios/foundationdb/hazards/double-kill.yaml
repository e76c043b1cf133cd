version: 1
name: foundationdb-double-kill
description: >-
  The storage servers are back within the second between the two rounds of a kill. They are killed again, and
  stay down for a minute.
timings: quick
systems:
  foundationdb: {}
operator: {policy: upstream}
steps:
  - at: 65s
    change: {foundationdb: {storageRevision: second}}
  - at: 135s
    change: {foundationdb: {storageRevision: third}}
duration: 140s
settle: 3m
expect: {violation: no-unsafe-restart, reason: killed-twice}
