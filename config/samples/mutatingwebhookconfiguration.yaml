# The CA comes from a self-signed Certificate, as in a kubebuilder project. The controller issues it, unless cert-manager runs.
# Chart values:
#   certificateIssuer:
#     enabled: true
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: sample-from-certificate
  annotations:
    cert-manager.io/inject-ca-from: sample/webhook
webhooks:
  - name: mutate.sample.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    # No caBundle here: cainjector fills it in.
    clientConfig:
      service: { namespace: sample, name: webhook, path: /mutate }
    rules:
      - apiGroups: [sample.example.com]
        apiVersions: [v1]
        resources: [widgets]
        operations: [CREATE, UPDATE]
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: webhook
  namespace: sample
spec:
  secretName: webhook-tls
  dnsNames: [webhook.sample.svc]
  issuerRef: { name: self-signed }
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: self-signed
  namespace: sample
spec:
  selfSigned: {}
