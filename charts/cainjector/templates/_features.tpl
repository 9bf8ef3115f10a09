{{/*
Whether a feature is on: "true", or nothing. Takes the root, the feature's own switch, and whether the other values allow
the feature. A switch that is set decides. Otherwise `standalone` turns on what is allowed.
*/}}
{{- define "cainjector.on" -}}
{{- $switch := index . 1 }}
{{- if kindIs "bool" $switch | ternary $switch (and (first .).Values.standalone (last .)) }}true{{ end }}
{{- end }}

{{/*
The values of the optional features, as JSON, with their defaults filled in. `helm upgrade --reuse-values` does not load
a newer values.yaml, so a release that predates a feature has none of its keys.
*/}}
{{- define "cainjector.certificateIssuer" -}}
{{- $given := .Values.certificateIssuer | default dict }}
{{- $enabled := include "cainjector.on" (list . $given.enabled true) | eq "true" }}
{{- $allowed := and $enabled (ne .Values.sources.scope "named") }}
{{- $crds := and $enabled (dig "installCRDs" true $given) }}
{{- toJson (dict
  "enabled" $enabled
  "installCRDs" $crds
  "aggregateClusterRoles" (and $crds (dig "aggregateClusterRoles" true $given))
  "admissionPolicy" (and $enabled (dig "admissionPolicy" true $given))
  "ingresses" (include "cainjector.on" (list . $given.ingresses $allowed) | eq "true")
  "defaultIssuerName" (dig "defaultIssuer" "name" "" $given)
  "defaultIssuerKind" (dig "defaultIssuer" "kind" "Issuer" $given)
  "clusterResourceNamespace" ($given.clusterResourceNamespace | default .Release.Namespace)
  "certManagerLeaseNamespace" ($given.certManagerLeaseNamespace | default "")) }}
{{- end }}

{{- define "cainjector.certificateRequests" -}}
{{- $given := .Values.certificateRequests | default dict }}
{{- $allowed := and (include "cainjector.certificateIssuer" . | fromJson).enabled (ne .Values.sources.scope "named") }}
{{- toJson (dict
  "enabled" (include "cainjector.on" (list . $given.enabled $allowed) | eq "true")
  "autoApprove" (dig "autoApprove" true $given)
  "approveSignerNames" (dig "approveSignerNames" (list "issuers.cert-manager.io/*" "clusterissuers.cert-manager.io/*") $given | default (list "*"))
  "webhookPort" (dig "webhookPort" 10250 $given)) }}
{{- end }}

{{- define "cainjector.bundles" -}}
{{- $given := .Values.bundles | default dict }}
{{- $enabled := include "cainjector.on" (list . $given.enabled (eq .Values.sources.scope "cluster")) | eq "true" }}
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
  "enabled" (include "cainjector.on" (list . $given.enabled true) | eq "true")
  "interval" ($given.interval | default "")
  "intervalSeconds" (sub (unixEpoch $next) (unixEpoch $start))
  "egress" (dig "egress" (list (dict "ports" (list (dict "protocol" "TCP")))) $given)) }}
{{- end }}

{{- define "cainjector.restarts" -}}
{{- $given := .Values.restarts | default dict }}
{{- $enabled := include "cainjector.on" (list . $given.enabled (include "cainjector.monitor" . | fromJson).enabled) | eq "true" }}
{{- toJson (dict "enabled" $enabled "delay" ($given.delay | default "")) }}
{{- end }}

{{/* A quantity of memory in whole MiB, rounded down. 0 for `auto`, for none, and for a unit that is not known here. */}}
{{- define "cainjector.mebibytes" -}}
{{- $unit := regexFind "[a-zA-Z]*$" (toString .) }}
{{- $bytes := get (dict "" 1 "k" 1e3 "M" 1e6 "G" 1e9 "Ki" 1024 "Mi" 1048576 "Gi" 1073741824) $unit | default 0 }}
{{- divf (mulf (trimSuffix $unit (toString .) | float64) $bytes) 1048576 | floor | int64 }}
{{- end }}

{{/*
The container's resources. A memory of `auto` is the sum under "Sizing" in docs/performance.md, for 200 targets and 100
Certificates, rounded up to 16 MiB and at least 96 MiB. The limit is twice that. If only one of the two is `auto`, it gives way to the
other, since the API server refuses a request above the limit.
*/}}
{{- define "cainjector.resources" -}}
{{- $sum := 80 }}
{{- range $feature, $mebibytes := dict "certificateIssuer" 4 "certificateRequests" 3 "bundles" 12 "monitor" 12 }}
{{- if (include (print "cainjector." $feature) $ | fromJson).enabled }}{{ $sum = add $sum $mebibytes }}{{ end }}
{{- end }}
{{- $request := div (add $sum 15) 16 | mul 16 | max 96 }}
{{- $resources := deepCopy (.Values.resources | default dict) }}
{{- $givenRequest := include "cainjector.mebibytes" ($resources.requests | default dict).memory | int64 }}
{{- $givenLimit := include "cainjector.mebibytes" ($resources.limits | default dict).memory | int64 }}
{{- range $key, $mebibytes := dict "requests" (min $request ($givenLimit | default $request)) "limits" (max $request $givenRequest | mul 2) }}
{{- $amounts := get $resources $key | default dict }}
{{- if eq (toString $amounts.memory) "auto" }}{{ $_ := set $amounts "memory" (printf "%dMi" $mebibytes) }}{{ end }}
{{- end }}
{{- toYaml $resources }}
{{- end }}
