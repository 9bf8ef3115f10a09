{{/* As a dependency with an alias, the chart's name is the alias, which may have capitals. */}}
{{- define "cainjector.name" -}}
{{- .Values.nameOverride | default .Chart.Name | lower | trunc 63 | trimSuffix "-" }}
{{- end }}

{{- define "cainjector.fullname" -}}
{{- $name := include "cainjector.name" . }}
{{- $derived := contains $name .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name $name) }}
{{- .Values.fullnameOverride | default $derived | replace "." "-" | trunc 63 | trimSuffix "-" }}
{{- end }}

{{/* For what lies outside the release's namespace: releases in two namespaces may have the same name. */}}
{{- define "cainjector.clusterwideName" -}}
{{ .Release.Namespace }}:{{ include "cainjector.fullname" . }}
{{- end }}

{{- define "cainjector.selectorLabels" -}}
app.kubernetes.io/name: {{ include "cainjector.name" . | quote }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "cainjector.labels" -}}
{{- $own := dict
  "app.kubernetes.io/version" .Chart.AppVersion
  "app.kubernetes.io/managed-by" .Release.Service
  "helm.sh/chart" (printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_") }}
{{- merge (include "cainjector.selectorLabels" . | fromYaml) $own .Values.commonLabels | toYaml }}
{{- end }}

{{/* The metadata of an object in the release's namespace. Takes `root`, and optionally `suffix`, `labels` and `annotations`. */}}
{{- define "cainjector.metadata" -}}
name: {{ print (include "cainjector.fullname" .root) (.suffix | default "") | quote }}
namespace: {{ .root.Release.Namespace | quote }}
labels: {{- merge (include "cainjector.labels" .root | fromYaml) (.labels | default dict) | toYaml | nindent 2 }}
{{- with .annotations }}
annotations: {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{- define "cainjector.serviceAccountName" -}}
{{- .Values.serviceAccount.name | default (include "cainjector.fullname" .) }}
{{- end }}

{{- define "cainjector.image" -}}
{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}{{ with .Values.image.digest }}@{{ . }}{{ end }}
{{- end }}

{{- define "cainjector.leaseName" -}}
{{- .Values.leaderElection.useCertManagerLease | ternary "cert-manager-cainjector-leader-election" (include "cainjector.fullname" .) }}
{{- end }}

{{- define "cainjector.leaseNamespace" -}}
{{- .Values.leaderElection.namespace | default (.Values.leaderElection.useCertManagerLease | ternary "kube-system" .Release.Namespace) }}
{{- end }}

{{/* The one namespace that is read, or nothing when there is no such limit. */}}
{{- define "cainjector.watchedNamespace" -}}
{{- if eq .Values.sources.scope "namespace" }}
{{- tpl .Values.sources.namespace . | default .Release.Namespace }}
{{- end }}
{{- end }}

{{/*
What the named scope may read, as a JSON list of {resource, namespace, name, issued}: the entries of sources.named and
issuer.secrets, with their templates filled in.
*/}}
{{- define "cainjector.namedSources" -}}
{{- $sources := list }}
{{- range $kind, $entries := merge (dict "issued" .Values.issuer.secrets) .Values.sources.named }}
{{- $issued := eq $kind "issued" }}
{{- range $entry := $entries }}
{{- $text := tpl $entry $ }}
{{- if not (regexMatch "^([a-z0-9][a-z0-9-]*/)?[a-z0-9][a-z0-9.-]*$" $text) }}
{{- fail (printf "%s: %q is not NAME or NAMESPACE/NAME." ($issued | ternary "issuer.secrets" (print "sources.named." $kind)) $text) }}
{{- end }}
{{- $namespace := contains "/" $text | ternary (dir $text) $.Release.Namespace }}
{{- $source := dict "resource" ($issued | ternary "secrets" (lower $kind)) "namespace" $namespace "name" (base $text) "issued" $issued }}
{{- $sources = append $sources $source }}
{{- if $issued }}
{{- $sources = append $sources (merge (dict "name" (print $source.name "-ca")) $source) }}
{{- end }}
{{- end }}
{{- end }}
{{- toJson $sources }}
{{- end }}

{{- define "cainjector.metricsHost" -}}
{{ include "cainjector.fullname" . }}.{{ .Release.Namespace }}.svc
{{- end }}

{{- define "cainjector.metricsCaSecretName" -}}
{{- .Values.metrics.tls.dynamic.caSecretName | default (printf "%s-metrics-ca" (include "cainjector.fullname" .)) }}
{{- end }}

{{- define "cainjector.webhookService" -}}
{{ include "cainjector.fullname" . | trunc 55 | trimSuffix "-" }}-webhook
{{- end }}

{{- define "cainjector.webhookConfiguration" -}}
{{ include "cainjector.webhookService" . }}.{{ .Release.Namespace }}
{{- end }}
