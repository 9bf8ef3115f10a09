{{- /* The admission webhook. It covers CertificateRequests alone, so it can never block the controller's own start. */}}
{{- if (include "cainjector.certificateRequests" . | fromJson).enabled }}
{{- $service := include "cainjector.webhookService" . }}
{{- $watched := include "cainjector.watchedNamespace" . }}
{{- $ignored := .Values.sources.ignoreNamespaces }}
{{- $readsOwnNamespace := and (has $watched (list "" .Release.Namespace)) (not (has .Release.Namespace $ignored)) }}
apiVersion: v1
kind: Service
metadata:
  name: {{ quote $service }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "cainjector.labels" . | nindent 4 }}
spec:
  selector: {{- include "cainjector.selectorLabels" . | nindent 4 }}
  ports:
    - name: webhook
      port: 443
      targetPort: webhook
{{- range $kind, $path := dict "Mutating" "/mutate" "Validating" "/validate" }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: {{ $kind }}WebhookConfiguration
metadata:
  name: {{ include "cainjector.webhookConfiguration" $ | quote }}
  labels:
    {{- include "cainjector.labels" $ | nindent 4 }}
    cainjector/admission: "true"
  {{- /* Every replica adds its CA itself. The injector takes out those that have expired or are distrusted. */}}
  {{- if and $readsOwnNamespace (not $.Values.targets.writableNames) }}
  annotations:
    cert-manager.io/inject-ca-from-secret: {{ printf "%s/%s-tls" $.Release.Namespace $service | quote }}
  {{- end }}
webhooks:
  - name: webhook.cert-manager.io
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    timeoutSeconds: 10
    clientConfig:
      service:
        namespace: {{ quote $.Release.Namespace }}
        name: {{ quote $service }}
        path: {{ $path }}
    {{- /*
    cert-manager must go on issuing while our Pod is down, and its own webhook judges its requests. Its controller is known by
    its name, together with a cluster-wide right that no tenant has.
    */}}
    matchConditions:
      - name: not-cert-manager
        expression: >-
          !(request.userInfo.username.matches('^system:serviceaccount:[^:]+:.*cert-manager') &&
          authorizer.group('acme.cert-manager.io').resource('orders').subresource('status').check('update').allowed())
    {{- if or $watched $ignored }}
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: {{ empty $watched | ternary "NotIn" "In" }}
          values: {{ empty $watched | ternary $ignored (list $watched) | toJson }}
    {{- end }}
    rules:
      - apiGroups: [cert-manager.io]
        apiVersions: [v1]
        {{- if eq $kind "Mutating" }}
        operations: [CREATE]
        resources: [certificaterequests]
        {{- else }}
        operations: [CREATE, UPDATE]
        resources: [certificaterequests, certificaterequests/status]
        {{- end }}
{{- end }}
{{- end }}
