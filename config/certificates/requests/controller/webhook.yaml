# Made from charts/cainjector by scripts/render-config.mjs. Change the chart, not this file.
apiVersion: v1
kind: Service
metadata:
  name: cainjector-webhook
  namespace: cainjector-system
  labels:
    app.kubernetes.io/instance: cainjector
    app.kubernetes.io/name: cainjector
    app.kubernetes.io/version: 0.3.0
spec:
  selector:
    app.kubernetes.io/name: cainjector
    app.kubernetes.io/instance: cainjector
  ports:
    - name: webhook
      port: 443
      targetPort: webhook
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: cainjector-webhook.cainjector-system
  labels:
    app.kubernetes.io/instance: cainjector
    app.kubernetes.io/name: cainjector
    app.kubernetes.io/version: 0.3.0
    cainjector/admission: 'true'
  annotations:
    cert-manager.io/inject-ca-from-secret: cainjector-system/cainjector-webhook-tls
webhooks:
  - name: webhook.cert-manager.io
    admissionReviewVersions:
      - v1
    sideEffects: None
    failurePolicy: Fail
    timeoutSeconds: 10
    clientConfig:
      service:
        namespace: cainjector-system
        name: cainjector-webhook
        path: /mutate
    matchConditions:
      - name: not-cert-manager
        expression: "!(request.userInfo.username.matches('^system:serviceaccount:[^:]+:.*cert-manager') && authorizer.group('acme.cert-manager.io').resource('orders').subresource('status').check('update').allowed())"
    rules:
      - apiGroups:
          - cert-manager.io
        apiVersions:
          - v1
        operations:
          - CREATE
        resources:
          - certificaterequests
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: cainjector-webhook.cainjector-system
  labels:
    app.kubernetes.io/instance: cainjector
    app.kubernetes.io/name: cainjector
    app.kubernetes.io/version: 0.3.0
    cainjector/admission: 'true'
  annotations:
    cert-manager.io/inject-ca-from-secret: cainjector-system/cainjector-webhook-tls
webhooks:
  - name: webhook.cert-manager.io
    admissionReviewVersions:
      - v1
    sideEffects: None
    failurePolicy: Fail
    timeoutSeconds: 10
    clientConfig:
      service:
        namespace: cainjector-system
        name: cainjector-webhook
        path: /validate
    matchConditions:
      - name: not-cert-manager
        expression: "!(request.userInfo.username.matches('^system:serviceaccount:[^:]+:.*cert-manager') && authorizer.group('acme.cert-manager.io').resource('orders').subresource('status').check('update').allowed())"
    rules:
      - apiGroups:
          - cert-manager.io
        apiVersions:
          - v1
        operations:
          - CREATE
          - UPDATE
        resources:
          - certificaterequests
          - certificaterequests/status
