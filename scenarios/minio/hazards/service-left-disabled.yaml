version: 1
name: minio-service-left-disabled
description: The Service is disabled for the copy, and then too few nodes are left for the migration to resume.
timings: quick
systems:
  minio: {start: single, objects: 100}
operator: {policy: upstream}
steps:
  - when: {operator: patch, kind: Service, name: minio}
    cordon: {node: {hosting: ha-minio-0}}
  - when: {operator: patch, kind: Service, name: minio}
    crashOperator: {for: 10s}
duration: 2m
settle: 2m
expect: {violation: converges, reason: service-misrouted}
