#
# Your operator runs in this cluster. Give it its CRDs and a custom resource, and say what it must make of them.
version: 1
name: starter-own-operator
description: The operator crashes and freezes, and the cluster ends as it should.
timings: quick
manifests:                    # Objects, or paths from this folder:
  # - ../deploy/crd.yaml
  # - ../deploy/sample.yaml
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: sample}, data: {size: small}}
# systems:
#   store: {statefulSet: NAME}   # Treats its pods as a replicated store, so that data loss can be judged.
steps:                        # Each has one trigger (at, after or when) and one action.
  - at: 10s
    patch: {object: ConfigMap/sample, merge: {data: {size: large}}}
chaos:                        # `run` plays one seed, and `explore` many.
  count: 2
  faults: [crashOperator, pauseOperator]
assert:
  - {object: ConfigMap/sample, field: data.size, is: large}
duration: 1m
settle: 2m
