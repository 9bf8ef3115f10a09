{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "cainjector.metadata" (dict "root" .) | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "cainjector.selectorLabels" . | nindent 6 }}
  policyTypes: [Ingress, Egress]
  {{- /* The probes need no rule: a Pod's own node can always reach it. */}}
  {{- $requests := include "cainjector.certificateRequests" . | fromJson }}
  {{- if or .Values.metrics.enabled $requests.enabled }}
  ingress:
  {{- end }}
  {{- /* No selector can name the API server. */}}
  {{- if $requests.enabled }}
    - ports:
        - protocol: TCP
          port: {{ $requests.webhookPort }}
  {{- end }}
  {{- if .Values.metrics.enabled }}
    - ports:
        - protocol: TCP
          port: {{ .Values.metrics.port }}
      {{- with .Values.networkPolicy.metricsFrom }}
      from: {{- toYaml . | nindent 8 }}
      {{- end }}
  {{- end }}
  {{- $monitor := include "cainjector.monitor" . | fromJson }}
  egress: {{- concat .Values.networkPolicy.egress ($monitor.enabled | ternary $monitor.egress list) | toYaml | nindent 4 }}
{{- end }}
