{{- /* As cert-manager's chart does, let the built-in roles use the namespaced kinds. `view` is part of `edit`, and that of `admin`. */}}
{{- if and .Values.rbac.create (include "cainjector.certificateIssuer" . | fromJson).aggregateClusterRoles }}
{{- $verbs := dict "view" (list "get" "list" "watch") "edit" (list "create" "update" "patch" "delete" "deletecollection") }}
{{- range $role, $verbs := $verbs }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ printf "%s:%s" (include "cainjector.clusterwideName" $) $role | quote }}
  labels:
    {{- include "cainjector.labels" $ | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-{{ $role }}: "true"
rules:
  - apiGroups: [cert-manager.io]
    resources: [certificates, issuers]
    verbs: {{ toJson $verbs }}
{{- end }}
{{- end }}
