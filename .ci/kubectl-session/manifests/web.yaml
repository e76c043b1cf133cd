apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      automountServiceAccountToken: false
      nodeSelector: {kubernetes.io/hostname: node-2}
      containers:
        - name: main
          image: app:1
          env: [{name: KEPT, value: a}, {name: DROPPED, value: b}]
