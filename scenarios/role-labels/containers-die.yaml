version: 1
name: role-labels-containers-die
description: The primary's agent dies, and then its server. The label must follow the new primary.
timings: quick
systems:
  mysql: {roleLabels: true}
steps:
  - at: 5s
    killContainer: {pod: {primaryOf: mysql}, container: agent}
  - at: 20s
    killContainer: {pod: {primaryOf: mysql}, container: mysql}
duration: 1m
settle: 3m
