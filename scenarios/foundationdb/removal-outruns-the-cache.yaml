version: 1
name: foundationdb-removal-outruns-the-cache
description: >-
  A group is replaced while the operator's cache has not heard of its new pod. That pod must go with the group,
  or it runs on with no owner.
timings: quick
systems:
  foundationdb: {}
steps:
  - at: 10s
    change: {foundationdb: {version: 7.1.61}}
  - at: 11s
    lagWatch: {kind: Pod, by: 90s, for: 270s}
  - at: 98s
    drain: {node: {hosting: fdb-stateless-1}, for: 10s}
duration: 220s
settle: 15m
