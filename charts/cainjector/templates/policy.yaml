{{- /*
Refuses what Go cannot decode, for CRDs that leave this to cert-manager's webhook. It covers every namespace, so a release
with a narrower scope has none: whoever installs that may not be allowed to create one.
*/}}
{{- $served := .Capabilities.APIVersions.Has "admissionregistration.k8s.io/v1/ValidatingAdmissionPolicy" }}
{{- if and (include "cainjector.certificateIssuer" . | fromJson).admissionPolicy $served (eq .Values.sources.scope "cluster") }}
{{- $name := printf "%s.%s" (include "cainjector.fullname" .) .Release.Namespace }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name | quote }}
  labels: {{- include "cainjector.labels" . | nindent 4 }}
spec: {{- .Files.Get "files/policy.yaml" | fromYaml | toYaml | nindent 2 }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name | quote }}
  labels: {{- include "cainjector.labels" . | nindent 4 }}
spec:
  policyName: {{ $name | quote }}
  validationActions: [Deny]
{{- end }}
