apiVersion: v1
kind: ServiceAccount
metadata:
  name: cache-manager
  namespace: default
