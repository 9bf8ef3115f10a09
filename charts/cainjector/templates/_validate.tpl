{{/* Combinations of values that contradict each other. The schema checks each value alone. */}}
{{- define "cainjector.validate" -}}
{{- $sources := .Values.sources }}
{{- $named := eq $sources.scope "named" }}
{{- $listed := include "cainjector.namedSources" . | fromJsonArray }}
{{- /* --reuse-values brings 0.2.0's defaults, which lack admissionPolicy. Their `false` cannot be told from the user's own. */}}
{{- $issuerValues := .Values.certificateIssuer | default dict }}
{{- if and .Values.standalone (hasKey $issuerValues "installCRDs") (not (hasKey $issuerValues "admissionPolicy")) }}
{{- if has false (list $issuerValues.enabled (.Values.monitor | default dict).enabled) }}
{{- fail "These values hold the defaults of chart 0.2.0, which turn off Certificates or the monitor and would win over standalone=true. Upgrade with --reset-then-reuse-values (Helm 3.14 or later) in place of --reuse-values, or pass a file with only your own values." }}
{{- end }}
{{- end }}
{{- if and $named .Values.issuer.enabled (not .Values.issuer.secrets) }}
{{- fail "In the named scope, list the Secrets that the issuer may write in issuer.secrets." }}
{{- end }}
{{- if and .Values.issuer.secrets (not (and $named .Values.issuer.enabled)) }}
{{- fail "issuer.secrets needs issuer.enabled=true and sources.scope=named." }}
{{- end }}
{{- if and $named (include "cainjector.certificateIssuer" . | fromJson).enabled (not $sources.named.certificates) }}
{{- fail "In the named scope, list the Certificates to issue in sources.named.certificates, and their Secrets in sources.named.secrets." }}
{{- end }}
{{- $certificates := include "cainjector.certificateIssuer" . | fromJson }}
{{- if and $certificates.ingresses (or $named (not $certificates.enabled)) }}
{{- fail "certificateIssuer.ingresses needs certificateIssuer.enabled=true, and the cluster or namespace scope." }}
{{- end }}
{{- if and (include "cainjector.certificateRequests" . | fromJson).enabled (or $named (not $certificates.enabled)) }}
{{- fail "certificateRequests.enabled needs certificateIssuer.enabled=true, and the cluster or namespace scope." }}
{{- end }}
{{- $requests := include "cainjector.certificateRequests" . | fromJson }}
{{- if not (or $requests.enabled $requests.autoApprove) }}
{{- fail "certificateRequests.autoApprove=false needs certificateRequests.enabled=true. Without it nothing waits for approval." }}
{{- end }}
{{- if and $requests.enabled (has (int $requests.webhookPort) (list (int .Values.healthPort) (int .Values.metrics.port))) }}
{{- fail "certificateRequests.webhookPort must differ from metrics.port and healthPort." }}
{{- end }}
{{- if and $certificates.defaultIssuerName (not $certificates.ingresses) }}
{{- fail "certificateIssuer.defaultIssuer needs certificateIssuer.ingresses=true." }}
{{- end }}
{{- if and (include "cainjector.restarts" . | fromJson).enabled (not (include "cainjector.monitor" . | fromJson).enabled) }}
{{- fail "restarts.enabled needs monitor.enabled=true." }}
{{- end }}
{{- if and $named (not $listed) }}
{{- fail "sources.scope=named needs at least one entry in sources.named.secrets or sources.named.configMaps." }}
{{- end }}
{{- if and $listed (not $named) }}
{{- fail "sources.named has no effect in this scope. Set sources.scope=named." }}
{{- end }}
{{- if and $sources.named.certificates (not $sources.named.secrets) }}
{{- fail "A Certificate's CA is read from its Secret. List that Secret in sources.named.secrets." }}
{{- end }}
{{- if and $sources.named.certificates (not $sources.certificates) }}
{{- fail "sources.named.certificates needs sources.certificates=true." }}
{{- end }}
{{- if and $sources.namespace (ne $sources.scope "namespace") }}
{{- fail "sources.namespace has no effect in this scope. Set sources.scope=namespace." }}
{{- end }}
{{- if and $sources.ignoreNamespaces (ne $sources.scope "cluster") }}
{{- fail "sources.ignoreNamespaces needs sources.scope=cluster." }}
{{- end }}
{{- $bundles := include "cainjector.bundles" . | fromJson }}
{{- if and $bundles.enabled (ne $sources.scope "cluster") }}
{{- fail "Bundles are copied to every namespace, so bundles.enabled needs sources.scope=cluster." }}
{{- end }}
{{- if and $bundles.enabled (has $bundles.trustNamespace $sources.ignoreNamespaces) }}
{{- fail "bundles.trustNamespace is among sources.ignoreNamespaces. Take it out of there." }}
{{- end }}
{{- if and $bundles.secretTargets (not $bundles.authorizedSecrets) (not $bundles.authorizedSecretsAll) }}
{{- fail "List the Bundles that may write Secrets in bundles.secretTargets.authorizedSecrets, or set authorizedSecretsAll=true." }}
{{- end }}
{{- if and (gt (int .Values.replicaCount) 1) (not .Values.leaderElection.enabled) }}
{{- fail "Several replicas need leaderElection.enabled=true." }}
{{- end }}
{{- if and .Values.leaderElection.useCertManagerLease (not .Values.leaderElection.enabled) }}
{{- fail "leaderElection.useCertManagerLease needs leaderElection.enabled=true." }}
{{- end }}
{{- if and (not .Values.serviceAccount.create) (not .Values.serviceAccount.name) }}
{{- fail "serviceAccount.create=false needs serviceAccount.name." }}
{{- end }}
{{- $tls := .Values.metrics.tls }}
{{- if and $tls.secretName $tls.dynamic.enabled }}
{{- fail "Set metrics.tls.secretName or metrics.tls.dynamic.enabled, not both." }}
{{- end }}
{{- if and (not .Values.metrics.enabled) (or $tls.secretName $tls.dynamic.enabled .Values.serviceMonitor.enabled .Values.prometheusRule.enabled) }}
{{- fail "metrics.tls, serviceMonitor and prometheusRule need metrics.enabled=true." }}
{{- end }}
{{- if and .Values.metrics.enabled (eq (int .Values.metrics.port) (int .Values.healthPort)) }}
{{- fail "metrics.port and healthPort must differ." }}
{{- end }}
{{- end }}
