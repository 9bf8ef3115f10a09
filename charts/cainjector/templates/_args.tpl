{{/* The program's arguments, one a line. A flag whose default is what the values ask for is left out. */}}
{{- define "cainjector.args" -}}
{{- $values := .Values }}

{{- with include "cainjector.watchedNamespace" . }}
--namespace={{ . }}
{{- end }}
{{- with $values.sources.ignoreNamespaces }}
--ignore-namespaces={{ join "," . }}
{{- end }}
{{- with include "cainjector.namedSources" . | fromJsonArray }}
{{- $names := list }}
{{- range . }}{{ $names = append $names (printf "%s/%s" .namespace .name) }}{{ end }}
--only-sources={{ $names | uniq | join "," }}
{{- end }}
{{- if not $values.sources.certificates }}
--enable-certificates-data-source=false
{{- end }}
{{- range $alias, $file := $values.sources.files }}
--file-source={{ $alias }}=/etc/cainjector/files/{{ $alias }}/{{ $file.path | default "ca.crt" }}
{{- end }}

{{- range list "validatingWebhookConfigurations" "mutatingWebhookConfigurations" "customResourceDefinitions" "apiServices" }}
{{- if not (get $values.targets .) }}
--enable-{{ lower . }}-injectable=false
{{- end }}
{{- end }}
{{- if $values.targets.configMaps }}
--enable-configmaps-injectable=true
{{- end }}
{{- range $values.targets.extra }}
--extra-target={{ .group }}/{{ .version }}/{{ .resource }}={{ .path }}{{ if .pem }}:pem{{ end }}
{{- end }}
{{- with $values.targets.selector }}
--target-selector={{ tpl . $ | trim }}
{{- end }}

{{- with $values.rotation }}
--rotation={{ . }}
{{- end }}
{{- with $values.retain }}
--retain={{ . }}
{{- end }}
{{- with $values.caOverlap }}
--ca-overlap={{ . }}
{{- end }}
{{- if $values.issuer.enabled }}
--enable-issuer=true
{{- end }}
{{- $certificates := include "cainjector.certificateIssuer" . | fromJson }}
{{- if $certificates.enabled }}
--enable-certificate-issuer=true
--cluster-resource-namespace={{ $certificates.clusterResourceNamespace }}
{{- with $certificates.certManagerLeaseNamespace }}
--cert-manager-lease-namespace={{ . }}
{{- end }}
{{- end }}
{{- $requests := include "cainjector.certificateRequests" . | fromJson }}
{{- if $requests.enabled }}
--enable-certificate-requests=true
{{- if $requests.autoApprove }}
--approve-signer-names={{ join "," $requests.approveSignerNames }}
{{- else }}
--auto-approve=false
{{- end }}
--webhook-listen-address=:{{ $requests.webhookPort }}
--webhook-service={{ .Release.Namespace }}/{{ include "cainjector.webhookService" . }}
--webhook-configuration-name={{ include "cainjector.webhookConfiguration" . }}
{{- end }}
{{- if $certificates.ingresses }}
--enable-ingress-certificates=true
{{- with $certificates.defaultIssuerName }}
--default-issuer-name={{ . }}
--default-issuer-kind={{ $certificates.defaultIssuerKind }}
{{- end }}
{{- end }}
{{- $bundles := include "cainjector.bundles" . | fromJson }}
{{- if $bundles.enabled }}
--enable-bundles=true
--trust-namespace={{ $bundles.trustNamespace }}
{{- if $bundles.secretTargets }}
--secret-targets-enabled=true
{{- end }}
{{- end }}
{{- $monitor := include "cainjector.monitor" . | fromJson }}
{{- if $monitor.enabled }}
--enable-monitor=true
{{- with $monitor.interval }}
--monitor-interval={{ . }}
{{- end }}
{{- end }}
{{- $restarts := include "cainjector.restarts" . | fromJson }}
{{- if $restarts.enabled }}
--enable-restarts=true
{{- with $restarts.delay }}
--restart-delay={{ . }}
{{- end }}
{{- end }}

{{- if $values.leaderElection.enabled }}
--leader-election-namespace={{ include "cainjector.leaseNamespace" . }}
--leader-election-id={{ include "cainjector.leaseName" . }}
{{- range $timing := list "leaseDuration" "renewDeadline" "retryPeriod" }}
{{- with get $values.leaderElection $timing }}
--leader-election-{{ kebabcase $timing }}={{ . }}
{{- end }}
{{- end }}
{{- else }}
--leader-elect=false
{{- end }}

{{- /* No host: the kubelet and Prometheus dial the Pod's address, which may be IPv4 or IPv6. */}}
--health-probe-bind-address=:{{ $values.healthPort }}
--metrics-listen-address={{ $values.metrics.enabled | ternary (printf ":%v" $values.metrics.port) "0" }}
{{- if $values.metrics.tls.secretName }}
--metrics-tls-cert-file=/etc/cainjector/metrics-tls/tls.crt
--metrics-tls-private-key-file=/etc/cainjector/metrics-tls/tls.key
{{- end }}
{{- if $values.metrics.tls.dynamic.enabled }}
--metrics-dynamic-serving-ca-secret-namespace={{ .Release.Namespace }}
--metrics-dynamic-serving-ca-secret-name={{ include "cainjector.metricsCaSecretName" . }}
--metrics-dynamic-serving-dns-names={{ prepend $values.metrics.tls.dynamic.extraDnsNames (include "cainjector.metricsHost" .) | join "," }}
{{- with $values.metrics.tls.dynamic.leafDuration }}
--metrics-dynamic-serving-leaf-duration={{ . }}
{{- end }}
{{- end }}

{{- if ne $values.logging.format "text" }}
--logging-format={{ $values.logging.format }}
{{- end }}
{{- with $values.logging.verbosity }}
--v={{ . }}
{{- end }}
{{- end }}
