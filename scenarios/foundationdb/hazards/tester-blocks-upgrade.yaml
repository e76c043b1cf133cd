version: 1
name: foundationdb-tester-blocks-upgrade
description: >-
  A tester counts towards the processes that an upgrade expects, but is never one of its targets.
timings: quick
systems:
  foundationdb: {testers: 1}
operator: {policy: upstream}
steps:
  - at: 5s
    change: {foundationdb: {version: 7.3.43}}
duration: 1m
settle: 4m
expect: {violation: converges, reason: wrong-version}
