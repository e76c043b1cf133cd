version: 1
name: found-foundationdb-wrong-version
description: >-
  An upgrade waits for ever for a tester.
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
