# The part of a kubebuilder project's manifests that asks cert-manager for the webhook's certificate.
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: shop-selfsigned-issuer
  namespace: shop-system
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: shop-serving-cert
  namespace: shop-system
spec:
  dnsNames:
    - shop-webhook-service.shop-system.svc
    - shop-webhook-service.shop-system.svc.cluster.local
  issuerRef:
    kind: Issuer
    name: shop-selfsigned-issuer
  secretName: webhook-server-cert
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: shop
  annotations:
    cert-manager.io/inject-ca-from: shop-system/shop-serving-cert
webhooks:
  - name: vconfigmap.shop.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig:
      service: { namespace: shop-system, name: shop-webhook-service, path: /validate }
    objectSelector:
      matchLabels: { example.com/admit-by: shop }
    rules:
      - { apiGroups: [''], apiVersions: [v1], resources: [configmaps], operations: [CREATE] }
