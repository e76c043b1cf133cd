version: 1
name: foundationdb-dead-tester
description: >-
  This version keeps a dead tester in its report. Once the database has been up long enough, the operator
  restarts the cluster controller to be rid of it.
timings: quick
systems:
  foundationdb: {version: 7.1.43, testers: 1}
steps:
  - at: 10s
    deletePod: {pod: fdb-test-1}
duration: 7m
settle: 3m
