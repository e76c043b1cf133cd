version: 1
name: foundationdb-double-kill
description: >-
  A storage server is back within the second between the two rounds of a kill. It is killed again, and stays
  down for a minute. A slow start escapes, so it is bounced four times.
timings: quick
systems:
  foundationdb: {redundancy: single}
operator: {policy: upstream}
steps:
  - at: 65s
    change: {foundationdb: {storageRevision: second}}
  - at: 135s
    change: {foundationdb: {storageRevision: third}}
  - at: 205s
    change: {foundationdb: {storageRevision: fourth}}
  - at: 275s
    change: {foundationdb: {storageRevision: fifth}}
duration: 280s
settle: 3m
expect: {violation: no-unsafe-restart, reason: killed-twice}
