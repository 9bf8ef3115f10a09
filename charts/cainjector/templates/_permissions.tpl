{{/*
Every permission that the values call for, as a YAML list of RBAC rules. A rule with `namespace` holds there alone;
one without holds in the whole cluster.
*/}}
{{- define "cainjector.permissions" -}}
{{- $values := .Values }}
{{- $watched := include "cainjector.watchedNamespace" . }}
{{- $named := include "cainjector.namedSources" . | fromJsonArray }}

# Sources
{{- if $named }}
{{- range $named }}
- namespace: {{ quote .namespace }}
  apiGroups: [{{ eq .resource "certificates" | ternary "cert-manager.io" "" | quote }}]
  resources: [{{ .resource }}]
  resourceNames: [{{ quote .name }}]
  verbs: [get, list, watch{{ if .issued }}, update{{ end }}]
{{- end }}
{{- else }}
- namespace: {{ quote $watched }}
  apiGroups: [""]
  resources: [secrets{{ if $values.sources.configMaps }}, configmaps{{ end }}]
  verbs: [get, list, watch]
{{- if $values.sources.certificates }}
- namespace: {{ quote $watched }}
  apiGroups: [cert-manager.io]
  resources: [certificates]
  verbs: [get, list, watch]
{{- end }}
{{- end }}
{{- if $values.sources.clusterTrustBundles }}
- namespace: ""
  apiGroups: [certificates.k8s.io]
  resources: [clustertrustbundles]
  verbs: [list, watch]
{{- end }}

# Targets
{{- $kinds := $values.targets.extra }}
{{- $groups := dict
  "validatingWebhookConfigurations" "admissionregistration.k8s.io"
  "mutatingWebhookConfigurations" "admissionregistration.k8s.io"
  "customResourceDefinitions" "apiextensions.k8s.io"
  "apiServices" "apiregistration.k8s.io"
  "configMaps" "" }}
{{- range $kind, $group := $groups }}
{{- if get $values.targets $kind }}
{{- $kinds = append $kinds (dict "group" $group "resource" (lower $kind) "namespaced" (eq $kind "configMaps")) }}
{{- end }}
{{- end }}
{{- $writable := list }}
{{- range $values.targets.writableNames }}{{ $writable = append $writable (tpl . $) }}{{ end }}
{{- $eventNamespaces := list "default" }}
{{- range $kinds }}
{{- $namespace := .namespaced | ternary $watched "" }}
{{- if .namespaced }}{{ $eventNamespaces = append $eventNamespaces $watched }}{{ end }}
- namespace: {{ quote $namespace }}
  apiGroups: [{{ quote .group }}]
  resources: [{{ quote .resource }}]
  verbs: [get, list, watch{{ if not $writable }}, patch{{ end }}]
{{- if $writable }}
- namespace: {{ quote $namespace }}
  apiGroups: [{{ quote .group }}]
  resources: [{{ quote .resource }}]
  resourceNames: {{ toJson $writable }}
  verbs: [patch]
{{- end }}
{{- end }}

# The issuer for Services
{{- if $values.issuer.enabled }}
- namespace: {{ quote $watched }}
  apiGroups: [""]
  resources: [services]
  verbs: [get, list, watch]
{{- $issuingIn := $named | empty | ternary (list $watched) list }}
{{- range $named }}{{ if .issued }}{{ $issuingIn = append $issuingIn .namespace }}{{ end }}{{ end }}
{{- $eventNamespaces = concat $eventNamespaces $issuingIn }}
{{- range $issuingIn }}
- namespace: {{ quote . }}
  apiGroups: [""]
  resources: [secrets]
  verbs: [create{{ if not $named }}, update{{ end }}]
{{- end }}
{{- end }}

# The issuer for Certificates. It deletes only SECRET-cainjector-next, which holds a key that is not served yet.
{{- if (include "cainjector.certificateIssuer" . | fromJson).enabled }}
{{- $issuingIn := $named | empty | ternary (list $watched) list }}
{{- range $named }}
# --only-sources gives no kinds, so the program looks for a Certificate under each name, and for Issuers beside it.
- namespace: {{ quote .namespace }}
  apiGroups: [cert-manager.io]
  resources: [certificates]
  resourceNames: [{{ quote .name }}]
  verbs: [get, list, watch]
- namespace: {{ quote .namespace }}
  apiGroups: [cert-manager.io]
  resources: [issuers]
  verbs: [get, list, watch]
{{- if eq .resource "certificates" }}
{{- $issuingIn = append $issuingIn .namespace }}
- namespace: {{ quote .namespace }}
  apiGroups: [cert-manager.io]
  resources: [certificates/status]
  resourceNames: [{{ quote .name }}]
  verbs: [patch]
{{- else if and (eq .resource "secrets") (not .issued) }}
- namespace: {{ quote .namespace }}
  apiGroups: [""]
  resources: [secrets]
  resourceNames: [{{ quote .name }}]
  verbs: [update]
- namespace: {{ quote .namespace }}
  apiGroups: [""]
  resources: [secrets]
  resourceNames: [{{ print .name "-cainjector-next" | quote }}]
  verbs: [get, list, watch, update, delete]
{{- end }}
{{- end }}
{{- $eventNamespaces = concat $eventNamespaces $issuingIn }}
{{- if not $named }}
- namespace: {{ quote $watched }}
  apiGroups: [cert-manager.io]
  resources: [issuers, certificates]
  verbs: [get, list, watch]
{{- end }}
{{- range $issuingIn }}
- namespace: {{ quote . }}
  apiGroups: [cert-manager.io]
  resources: [issuers/status{{ if not $named }}, certificates/status{{ end }}]
  verbs: [patch]
- namespace: {{ quote . }}
  apiGroups: [""]
  resources: [secrets]
  verbs: [create{{ if not $named }}, update, delete{{ end }}]
{{- end }}
- namespace: ""
  apiGroups: [cert-manager.io]
  resources: [clusterissuers]
  verbs: [get, list, watch]
{{- if eq $values.sources.scope "cluster" }}
- namespace: ""
  apiGroups: [cert-manager.io]
  resources: [clusterissuers/status]
  verbs: [patch]
{{- end }}
# In the ClusterRole, since some platforms allow no Role in kube-system, and an overlay's `namespace:` would move one.
- namespace: ""
  apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [cert-manager-controller]
  verbs: [get, list, watch]
{{- end }}

# CertificateRequests, and their webhook with its certificate.
{{- $requests := include "cainjector.certificateRequests" . | fromJson }}
{{- if $requests.enabled }}
{{- $secret := printf "%s-tls" (include "cainjector.webhookService" .) }}
- namespace: {{ quote $watched }}
  apiGroups: [cert-manager.io]
  resources: [certificaterequests]
  verbs: [get, list, watch, create, delete]
- namespace: {{ quote $watched }}
  apiGroups: [cert-manager.io]
  resources: [certificaterequests/status]
  verbs: [patch]
{{- if $requests.autoApprove }}
- namespace: ""
  apiGroups: [cert-manager.io]
  resources: [signers]
  {{- if not (has "*" $requests.approveSignerNames) }}
  resourceNames: {{ toJson $requests.approveSignerNames }}
  {{- end }}
  verbs: [approve]
{{- end }}
- namespace: ""
  apiGroups: [authorization.k8s.io]
  resources: [subjectaccessreviews]
  verbs: [create]
- namespace: ""
  apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
  resourceNames: [{{ include "cainjector.webhookConfiguration" . | quote }}]
  verbs: [get, list, watch, patch]
{{- if not (has $watched (list "" .Release.Namespace)) }}
- namespace: {{ quote .Release.Namespace }}
  apiGroups: [""]
  resources: [secrets]
  resourceNames: [{{ quote $secret }}, {{ print $secret "-ca" | quote }}]
  verbs: [get, list, watch, update]
- namespace: {{ quote .Release.Namespace }}
  apiGroups: [""]
  resources: [secrets]
  verbs: [create]
{{- end }}
{{- end }}

# Ingresses and Gateways. Some clusters let only those who may update an owner's finalizers set blockOwnerDeletion.
{{- if (include "cainjector.certificateIssuer" . | fromJson).ingresses }}
- namespace: {{ quote $watched }}
  apiGroups: [cert-manager.io]
  resources: [certificates]
  verbs: [create, update, delete]
- namespace: {{ quote $watched }}
  apiGroups: [networking.k8s.io]
  resources: [ingresses]
  verbs: [get, list, watch]
- namespace: {{ quote $watched }}
  apiGroups: [networking.k8s.io]
  resources: [ingresses/finalizers]
  verbs: [update]
- namespace: {{ quote $watched }}
  apiGroups: [gateway.networking.k8s.io]
  resources: [gateways, listenersets]
  verbs: [get, list, watch]
- namespace: {{ quote $watched }}
  apiGroups: [gateway.networking.k8s.io]
  resources: [gateways/finalizers, listenersets/finalizers]
  verbs: [update]
{{- end }}

# Bundles. They need the cluster scope, in which Secrets can be read already. "update" is for their records.
{{- $bundles := include "cainjector.bundles" . | fromJson }}
{{- if $bundles.enabled }}
- namespace: ""
  apiGroups: [trust.cert-manager.io]
  resources: [bundles]
  verbs: [get, list, watch]
- namespace: ""
  apiGroups: [trust.cert-manager.io]
  resources: [bundles/status]
  verbs: [patch]
# OpenShift asks for this of whoever makes a Bundle an owner.
- namespace: ""
  apiGroups: [trust.cert-manager.io]
  resources: [bundles/finalizers]
  verbs: [update]
- namespace: ""
  apiGroups: [""]
  resources: [namespaces]
  verbs: [list, watch]
- namespace: ""
  apiGroups: [""]
  resources: [configmaps]
  verbs: [get, list, watch, create, update, patch, delete]
- namespace: ""
  apiGroups: [certificates.k8s.io]
  resources: [clustertrustbundles]
  verbs: [get, list, watch, create, patch, delete]
{{- if not $values.targets.validatingWebhookConfigurations }}
- namespace: ""
  apiGroups: [admissionregistration.k8s.io]
  resources: [validatingwebhookconfigurations]
  verbs: [list, watch]
{{- end }}
# A copy is made by server-side apply, so "create" too can be limited to names.
{{- if $bundles.secretTargets }}
- namespace: ""
  apiGroups: [""]
  resources: [secrets]
  {{- if not $bundles.authorizedSecretsAll }}
  resourceNames: {{ toJson $bundles.authorizedSecrets }}
  {{- end }}
  verbs: [create, patch, delete]
{{- end }}
{{- end }}

# The monitor. A webhook's server may be in any namespace, whatever the scope. It gets no further Secrets.
{{- if (include "cainjector.monitor" . | fromJson).enabled }}
{{- range $kind, $group := omit $groups "configMaps" }}
{{- if not (get $values.targets $kind) }}
- namespace: ""
  apiGroups: [{{ quote $group }}]
  resources: [{{ lower $kind }}]
  verbs: [get, list, watch]
{{- end }}
{{- end }}
- namespace: ""
  apiGroups: [""]
  resources: [services, endpoints, pods, namespaces]
  verbs: [list]
- namespace: ""
  apiGroups: [cert-manager.io]
  resources: [issuers, clusterissuers]
  verbs: [list]
- namespace: ""
  apiGroups: [discovery.k8s.io]
  resources: [endpointslices]
  verbs: [list]
- namespace: ""
  apiGroups: [networking.k8s.io]
  resources: [networkpolicies]
  verbs: [list]
{{- end }}

# Restarts. A Pod takes Secrets from its own namespace, so only workloads beside a Secret in scope are concerned.
{{- if (include "cainjector.restarts" . | fromJson).enabled }}
{{- $restartingIn := $named | empty | ternary (list $watched) list }}
{{- range $named }}
{{- if eq .resource "secrets" }}{{ $restartingIn = append $restartingIn .namespace }}{{ end }}
# --only-sources gives no kinds, so the program looks for a Certificate under each name.
- namespace: {{ quote .namespace }}
  apiGroups: [cert-manager.io]
  resources: [certificates]
  resourceNames: [{{ quote .name }}]
  verbs: [get, list, watch{{ if eq .resource "certificates" }}, patch{{ end }}]
{{- end }}
{{- if not $named }}
- namespace: {{ quote $watched }}
  apiGroups: [cert-manager.io]
  resources: [certificates]
  verbs: [get, list, watch, patch]
{{- end }}
{{- $eventNamespaces = concat $eventNamespaces $restartingIn }}
{{- range uniq $restartingIn }}
- namespace: {{ quote . }}
  apiGroups: [apps]
  resources: [deployments, statefulsets, daemonsets]
  verbs: [get, list, patch]
{{- end }}
{{- end }}

# Events. Those of cluster-scoped targets go to "default". The cluster scope has no Role there, so that
# all its namespaced objects stay in one namespace and can be moved together.
{{- if or (eq $values.sources.scope "cluster") (has "" $eventNamespaces) }}
{{- $eventNamespaces = list "" }}
{{- end }}
{{- range $eventNamespaces }}
- namespace: {{ quote . }}
  apiGroups: [""]
  resources: [events]
  verbs: [get, create, patch]
{{- end }}

# RBAC cannot limit "create" to a name, hence two rules for each of these.
{{- if $values.leaderElection.enabled }}
- namespace: {{ include "cainjector.leaseNamespace" . | quote }}
  apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [{{ include "cainjector.leaseName" . | quote }}]
  verbs: [get, update]
- namespace: {{ include "cainjector.leaseNamespace" . | quote }}
  apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
{{- end }}
{{- if $values.metrics.tls.dynamic.enabled }}
- namespace: {{ quote .Release.Namespace }}
  apiGroups: [""]
  resources: [secrets]
  resourceNames: [{{ include "cainjector.metricsCaSecretName" . | quote }}]
  verbs: [get, list, watch, update]
- namespace: {{ quote .Release.Namespace }}
  apiGroups: [""]
  resources: [secrets]
  verbs: [create]
{{- end }}
{{- end }}
