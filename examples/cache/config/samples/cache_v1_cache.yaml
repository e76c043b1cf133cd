apiVersion: cache.example.com/v1
kind: Cache
metadata:
  name: demo
spec:
  replicas: 3
  storage: 1Gi
  image: debian:13-slim
  config: first
