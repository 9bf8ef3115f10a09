{{- /*
Templates, not crds/, so that an upgrade can add and update them. A CRD that exists and is not this release's is left out.
Deleting a CRD deletes its objects, so Helm, Argo CD and Flux are told to keep these.
*/}}
{{- $paths := list }}
{{- if (include "cainjector.certificateIssuer" . | fromJson).installCRDs }}
{{- $folders := (include "cainjector.certificateRequests" . | fromJson).enabled | ternary "{crds,request-crds}" "crds" }}
{{- range $path, $_ := .Files.Glob (printf "files/%s/*.yaml" $folders) }}{{ $paths = append $paths $path }}{{ end }}
{{- end }}
{{- if (include "cainjector.bundles" . | fromJson).installCRDs }}
{{- $paths = append $paths "files/bundles-crd.yaml" }}
{{- end }}
{{- range $path := $paths }}
{{- $crd := $.Files.Get $path | fromYaml }}
{{- $live := lookup $crd.apiVersion $crd.kind "" $crd.metadata.name }}
{{- $annotations := dig "metadata" "annotations" dict $live }}
{{- $owner := list (get $annotations "meta.helm.sh/release-namespace") (get $annotations "meta.helm.sh/release-name") }}
{{- if or (not $live) (deepEqual $owner (list $.Release.Namespace $.Release.Name)) }}
{{- $_ := set $crd.metadata "labels" (include "cainjector.labels" $ | fromYaml) }}
{{- $_ := set $crd.metadata "annotations" (dict "helm.sh/resource-policy" "keep" "argocd.argoproj.io/sync-options" "Prune=false,Delete=false" "kustomize.toolkit.fluxcd.io/prune" "disabled") }}
{{- if semverCompare "<1.30.0-0" $.Capabilities.KubeVersion.Version }}
{{- $_ := unset (first $crd.spec.versions) "selectableFields" }}
{{- end }}
---
{{ toYaml $crd }}
{{- end }}
{{- end }}
