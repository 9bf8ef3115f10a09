{{- /* As cert-manager's chart does, let the built-in roles use the namespaced kinds. `view` is part of `edit`, and that of `admin`. */}}
{{- if and .Values.rbac.create (include "cainjector.certificateIssuer" . | fromJson).aggregateClusterRoles }}
{{- $verbs := dict "view" (list "get" "list" "watch") "edit" (list "create" "update" "patch" "delete" "deletecollection") }}
{{- $resources := dict "" (list "certificates" "issuers") }}
{{- /* Neither certificaterequests/status nor signers, so no tenant can approve or answer a request. */}}
{{- if (include "cainjector.certificateRequests" . | fromJson).enabled }}
{{- $_ := set $resources ":requests" (list "certificaterequests") }}
{{- end }}
{{- range $suffix, $resources := $resources }}
{{- range $role, $verbs := $verbs }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ printf "%s%s:%s" (include "cainjector.clusterwideName" $) $suffix $role | quote }}
  labels:
    {{- include "cainjector.labels" $ | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-{{ $role }}: "true"
rules:
  - apiGroups: [cert-manager.io]
    resources: {{ toJson $resources }}
    verbs: {{ toJson $verbs }}
{{- end }}
{{- end }}
{{- end }}
