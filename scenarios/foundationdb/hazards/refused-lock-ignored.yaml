version: 1
name: foundationdb-refused-lock-ignored
description: >-
  An operator elsewhere holds the lock. This one is refused it, and kills its processes anyway.
timings: quick
systems:
  foundationdb: {operators: 2}
operator: {policy: upstream}
steps:
  - at: 40s
    holdLock: {system: foundationdb, for: 50s}
  - at: 65s
    change: {foundationdb: {operator: 1, revision: second}}
duration: 90s
settle: 3m
expect: {violation: no-unsafe-restart, reason: lock-not-held}
