version: 1
name: mysql-members-in-step
description: >-
  A replica with a full disk has stopped replicating, and is ready all the same. The update must wait for
  it.
systems:
  mysql: {replication: async}
steps:
  - at: 1s
    fillDisk: {pod: db-mysql-1, for: 1m}
  - at: 10s
    change: {mysql: {revision: second}}
duration: 70s
settle: 5m
