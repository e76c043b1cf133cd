apiVersion: v1
kind: Pod
metadata: {name: solo, labels: {app: solo}}
spec:
  automountServiceAccountToken: false
  nodeSelector: {kubernetes.io/hostname: nowhere}
  containers: [{name: main, image: "app:1"}]
