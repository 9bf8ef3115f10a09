apiVersion: v1
kind: Namespace
metadata:
  name: cainjector-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
  # The ClusterIssuers' keys are kept here, so Argo CD and Flux must never delete it.
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
