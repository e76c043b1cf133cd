version: 1
name: race
description: >
  Two controllers work on one object. If the second sees it half way, it changes the mode, and the object ends otherwise.
  These are the controllers of Kamera's TestConvergedStateIdentification, and its two end states.
manifests:
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: foos.webapp.discrete.events}
    spec:
      group: webapp.discrete.events
      scope: Namespaced
      names: {kind: Foo, plural: foos}
      versions:
        - name: v1
          served: true
          storage: true
          subresources: {status: {}}
          schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
  - {apiVersion: webapp.discrete.events/v1, kind: Foo, metadata: {name: foo}, spec: {mode: A}}
operator: {command: [./manager], passInterval: 1s}
duration: 2s
settle: 5s
assert:
  - {object: Foo/foo, field: status.state, is: A-Final}
