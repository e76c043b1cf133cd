version: 1
name: mysql-update
description: A group and an asynchronous cluster are updated side by side, and each loses its primary on the way.
systems:
  orders: {type: mysql, roleLabels: true}
  audit: {type: mysql, replication: async}
steps:
  - at: 5s
    change: {orders: {revision: second}, audit: {revision: second}}
  - at: 40s
    killPod: {pod: {primaryOf: orders}}
  - at: 40s
    killPod: {pod: {primaryOf: audit}}
duration: 1m
settle: 6m
