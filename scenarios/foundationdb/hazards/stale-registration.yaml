version: 1
name: foundationdb-stale-registration
description: >-
  The second operator registers for an upgrade and is reverted. When the first upgrades, it kills the second's
  processes too, and they return on the old version.
timings: quick
systems:
  foundationdb: {operators: 2}
operator: {policy: upstream}
steps:
  - at: 60s
    change: {foundationdb: {operator: 2, version: 7.3.43}}
  - at: 75s
    change: {foundationdb: {operator: 2, version: 7.1.57}}
  - at: 85s
    change: {foundationdb: {operator: 1, version: 7.3.43}}
  - at: 100s
    change: {foundationdb: {operator: 2, version: 7.3.43}}
duration: 100s
settle: 6m
expect: {violation: no-unsafe-restart, reason: versions-split}
