version: 1
name: mysql-no-way-back
description: >-
  A revision that cannot start is applied, and then taken back. The pod that got it is never ready, so the
  update that would mend it never begins.
systems:
  mysql: {}
operator: {policy: upstream}
steps:
  - at: 5s
    change: {mysql: {revision: broken}}
  - at: 1m
    change: {mysql: {revision: first}}
duration: 90s
settle: 3m
expect: {violation: converges, reason: update-unfinished}
