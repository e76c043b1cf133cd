# With crd/bases and rbac, all that runs the operator in a cluster. Its certificate comes from cert-manager.
apiVersion: apps/v1
kind: Deployment
metadata: {name: cache-manager, namespace: default}
spec:
  replicas: 2
  selector: {matchLabels: {app: cache-manager}}
  template:
    metadata: {labels: {app: cache-manager}}
    spec:
      serviceAccountName: cache-manager
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm: {labelSelector: {matchLabels: {app: cache-manager}}, topologyKey: kubernetes.io/hostname}
      containers:
        - name: manager
          image: cache-manager:dev
          command: [/manager]
          args: [--metrics-bind-address=0, --webhook-cert-path=/tmp/k8s-webhook-server/serving-certs]
          env:
            - {name: POD_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
          ports:
            - {name: webhook, containerPort: 9443}
            - {name: probes, containerPort: 8081}
          livenessProbe: {httpGet: {path: /healthz, port: probes}, initialDelaySeconds: 15, periodSeconds: 20}
          readinessProbe: {httpGet: {path: /readyz, port: probes}, periodSeconds: 5}
          volumeMounts:
            - {name: certificate, mountPath: /tmp/k8s-webhook-server/serving-certs, readOnly: true}
      volumes:
        - {name: certificate, secret: {secretName: cache-webhook}}
---
apiVersion: v1
kind: Service
metadata: {name: cache-webhook, namespace: default}
spec:
  selector: {app: cache-manager}
  ports: [{port: 443, targetPort: webhook}]
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {name: cache-selfsigned, namespace: default}
spec: {selfSigned: {}}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: cache-webhook, namespace: default}
spec:
  dnsNames: [cache-webhook.default.svc]
  issuerRef: {kind: Issuer, name: cache-selfsigned}
  secretName: cache-webhook
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: cache
  annotations: {cert-manager.io/inject-ca-from: default/cache-webhook}
webhooks:
  - name: caches.cache.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig:
      service: {name: cache-webhook, namespace: default, path: /validate-cache-example-com-v1-cache}
    rules:
      - {operations: [CREATE, UPDATE], apiGroups: [cache.example.com], apiVersions: [v1], resources: [caches]}
