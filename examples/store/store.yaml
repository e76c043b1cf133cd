apiVersion: example.com/v1
kind: Store
metadata: {name: demo}
spec: {replicas: 3, size: 1Gi, cpu: 10m, config: first}
