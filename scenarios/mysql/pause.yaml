version: 1
name: mysql-pause
description: >-
  A group and an asynchronous cluster are paused in the middle of an update, and come back with every write.
systems:
  orders: {type: mysql}
  audit: {type: mysql, replication: async}
steps:
  - at: 5s
    change: {orders: {revision: second}, audit: {revision: second}}
  - at: 20s
    change: {orders: {pause: true}, audit: {pause: true}}
  - at: 2m
    change: {orders: {pause: false}, audit: {pause: false}}
duration: 2m
settle: 5m
