# With the fields that protobuf and JSON spell differently: inlined ones, quantities, and zeros that are set.
apiVersion: v1
kind: Pod
metadata: {name: probed}
spec:
  automountServiceAccountToken: false
  terminationGracePeriodSeconds: 0
  nodeSelector: {kubernetes.io/hostname: nowhere}
  volumes: [{name: settings, configMap: {name: settings, optional: false}}]
  containers:
    - name: main
      image: app:1
      env: [{name: WORD, valueFrom: {secretKeyRef: {name: password, key: word}}}]
      resources: {limits: {cpu: 500m}}
      readinessProbe: {httpGet: {port: web}, periodSeconds: 3}
      securityContext: {runAsUser: 0}
