apiVersion: v1
kind: ServiceAccount
metadata: {name: failover}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: failover}
rules: [{apiGroups: [""], resources: [pods], verbs: [list, patch]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: failover}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: failover}
subjects: [{kind: ServiceAccount, name: failover, namespace: default}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: failover}
spec:
  selector: {matchLabels: {app: failover}}
  template:
    metadata: {labels: {app: failover}}
    spec:
      serviceAccountName: failover
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - {labelSelector: {matchLabels: {app: valkey}}, topologyKey: kubernetes.io/hostname}
      containers: [{name: failover, image: "example.com/failover:1", command: [/failover]}]
---
apiVersion: v1
kind: Service
metadata: {name: primary}
spec: {selector: {app: valkey, role: primary}, ports: [{port: 6379}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: valkey}
spec:
  replicas: 3
  podManagementPolicy: Parallel
  selector: {matchLabels: {app: valkey}}
  template:
    metadata: {labels: {app: valkey}}
    spec:
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - {labelSelector: {matchLabels: {app: valkey}}, topologyKey: kubernetes.io/hostname}
      containers:
        - name: valkey
          image: valkey/valkey:9
          command: [valkey-server, --dir, /data, --protected-mode, "no", --appendonly, "yes", --appendfsync, always]
          readinessProbe: {tcpSocket: {port: 6379}, periodSeconds: 3}
          volumeMounts: [{name: data, mountPath: /data}]
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
