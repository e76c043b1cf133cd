version: 1
name: mysql-old-report-retried
description: >-
  A primary is cut from everything, and its labeller keeps retrying. Once the cut heals, a retry labels it
  primary again from the last report that it stored.
systems:
  mysql: {roleLabels: true}
operator: {policy: upstream}
steps:
  - at: 13s
    partition: {isolate: [{primaryOf: mysql}], for: 100s}
duration: 2m
settle: 3m
expect: {violation: single-primary, reason: stale-label}
