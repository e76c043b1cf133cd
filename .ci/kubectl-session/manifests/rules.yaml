apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: disks.rules.example.com}
spec:
  group: rules.example.com
  scope: Cluster
  names: {kind: Disk, plural: disks}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            size:
              type: string
              maxLength: 20
              x-kubernetes-validations:
                - rule: '!quantity(self).isLessThan(quantity(oldSelf))'
                  messageExpression: '"cannot shrink from %s".format([oldSelf])'
