# No cert-manager: the controller issues a CA, and a serving certificate under it. Mount the Secret chained-tls in the
# webhook's Pod. The leaf is then renewed without a change to the bundle.
# Chart values:
#   certificateIssuer:
#     enabled: true
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: bootstrap
  namespace: sample
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: root
  namespace: sample
spec:
  isCA: true
  commonName: sample root
  duration: 43800h
  secretName: root
  issuerRef: { name: bootstrap }
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: root
  namespace: sample
spec:
  ca: { secretName: root }
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: chained
  namespace: sample
spec:
  dnsNames: [chained.sample.svc]
  secretName: chained-tls
  issuerRef: { name: root }
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: sample-from-ca-issuer
  annotations:
    cert-manager.io/inject-ca-from: sample/chained
webhooks:
  - name: chained.sample.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    # No caBundle here: cainjector fills it in.
    clientConfig:
      service: { namespace: sample, name: chained, path: /validate }
    rules:
      - apiGroups: [sample.example.com]
        apiVersions: [v1]
        resources: [widgets]
        operations: [CREATE, UPDATE]
