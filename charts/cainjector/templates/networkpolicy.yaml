{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "cainjector.metadata" (dict "root" .) | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "cainjector.selectorLabels" . | nindent 6 }}
  policyTypes: [Ingress, Egress]
  {{- /* The probes need no rule: a Pod's own node can always reach it. */}}
  {{- if .Values.metrics.enabled }}
  ingress:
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
