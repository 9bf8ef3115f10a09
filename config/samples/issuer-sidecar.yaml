# No cert-manager, and a controller that cannot write Secrets: the webhook's own Pod issues its certificate.
# The init container holds the webhook back until the files exist; the sidecar keeps them fresh.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: sidecar
  namespace: sample
spec:
  replicas: 2
  selector:
    matchLabels: { app: sidecar }
  template:
    metadata:
      labels: { app: sidecar }
    spec:
      serviceAccountName: sidecar
      securityContext:
        runAsNonRoot: true
        # One user for all containers, since only its owner can read the key.
        runAsUser: 65532
        seccompProfile: { type: RuntimeDefault }
      initContainers:
        - name: issue
          image: cainjector:0.3.0
          args: [issue, --secret=sample/sidecar-tls, --service=sample/sidecar, --dir=/tls/serving]
          securityContext: &restricted
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: tls, mountPath: /tls }
      containers:
        - name: webhook
          # Yours. It serves /tls/serving/tls.crt and tls.key, and reads them again when they change.
          image: registry.example.com/webhook:1.0.0
          securityContext: *restricted
          volumeMounts:
            - { name: tls, mountPath: /tls, readOnly: true }
        - name: renew
          image: cainjector:0.3.0
          args: [issue, --secret=sample/sidecar-tls, --service=sample/sidecar, --dir=/tls/serving, --watch]
          securityContext: *restricted
          volumeMounts:
            - { name: tls, mountPath: /tls }
      volumes:
        - name: tls
          emptyDir: { medium: Memory }
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: sidecar
  namespace: sample
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: sidecar
  namespace: sample
rules:
  - apiGroups: ['']
    resources: [secrets]
    resourceNames: [sidecar-tls, sidecar-tls-ca]
    verbs: [get, list, watch, update]
  # RBAC cannot limit "create" to a name.
  - apiGroups: ['']
    resources: [secrets]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: sidecar
  namespace: sample
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: sidecar }
subjects:
  - { kind: ServiceAccount, name: sidecar, namespace: sample }
---
apiVersion: v1
kind: Service
metadata:
  name: sidecar
  namespace: sample
spec:
  selector: { app: sidecar }
  ports:
    - { name: https, port: 443, targetPort: 8443 }
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: sample-from-sidecar
  annotations:
    cert-manager.io/inject-ca-from-secret: sample/sidecar-tls
webhooks:
  - name: sidecar.sample.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    # No caBundle here: cainjector fills it in.
    clientConfig:
      service: { namespace: sample, name: sidecar, path: /validate }
    rules:
      - apiGroups: [sample.example.com]
        apiVersions: [v1]
        resources: [widgets]
        operations: [CREATE, UPDATE]
