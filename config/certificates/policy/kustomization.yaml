# Refuses what Go cannot decode, above all on cert-manager's own CRDs once its webhook is gone. It needs Kubernetes 1.30.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - policy.yaml
