{{/*
The values of the optional features, as JSON, with their defaults filled in. `helm upgrade --reuse-values` does not load
a newer values.yaml, so a release that predates a feature has none of its keys.
*/}}
{{- define "cainjector.certificateIssuer" -}}
{{- $given := .Values.certificateIssuer | default dict }}
{{- $enabled := dig "enabled" false $given }}
{{- $crds := and $enabled (dig "installCRDs" true $given) }}
{{- toJson (dict
  "enabled" $enabled
  "installCRDs" $crds
  "aggregateClusterRoles" (and $crds (dig "aggregateClusterRoles" true $given))
  "admissionPolicy" (and $enabled (dig "admissionPolicy" true $given))
  "ingresses" (dig "ingresses" false $given)
  "defaultIssuerName" (dig "defaultIssuer" "name" "" $given)
  "defaultIssuerKind" (dig "defaultIssuer" "kind" "Issuer" $given)
  "clusterResourceNamespace" ($given.clusterResourceNamespace | default .Release.Namespace)
  "certManagerLeaseNamespace" ($given.certManagerLeaseNamespace | default "")) }}
{{- end }}

{{- define "cainjector.certificateRequests" -}}
{{- $given := .Values.certificateRequests | default dict }}
{{- toJson (dict
  "enabled" (dig "enabled" false $given)
  "autoApprove" (dig "autoApprove" true $given)
  "approveSignerNames" (dig "approveSignerNames" (list "issuers.cert-manager.io/*" "clusterissuers.cert-manager.io/*") $given | default (list "*"))
  "webhookPort" (dig "webhookPort" 10250 $given)) }}
{{- end }}

{{- define "cainjector.bundles" -}}
{{- $given := .Values.bundles | default dict }}
{{- $enabled := dig "enabled" false $given }}
{{- toJson (dict
  "enabled" $enabled
  "installCRDs" (and $enabled (dig "installCRDs" true $given))
  "trustNamespace" ($given.trustNamespace | default (include "cainjector.certificateIssuer" . | fromJson).clusterResourceNamespace)
  "secretTargets" (and $enabled (dig "secretTargets" "enabled" false $given))
  "authorizedSecrets" (dig "secretTargets" "authorizedSecrets" list $given)
  "authorizedSecretsAll" (dig "secretTargets" "authorizedSecretsAll" false $given)) }}
{{- end }}

{{- define "cainjector.monitor" -}}
{{- $given := .Values.monitor | default dict }}
{{- $start := toDate "2006" "2000" }}
{{- $next := mustDateModify ($given.interval | default "1m") $start }}
{{- toJson (dict
  "enabled" (dig "enabled" false $given)
  "interval" ($given.interval | default "")
  "intervalSeconds" (sub (unixEpoch $next) (unixEpoch $start))
  "egress" (dig "egress" (list (dict "ports" (list (dict "protocol" "TCP")))) $given)) }}
{{- end }}

{{- define "cainjector.restarts" -}}
{{- $given := .Values.restarts | default dict }}
{{- toJson (dict "enabled" (dig "enabled" false $given) "delay" ($given.delay | default "")) }}
{{- end }}
