# The base, with the Certificate issuer on. Where cert-manager's CRDs are installed, use ./existing-crds.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace
  - crds.yaml
  - user-roles.yaml
  - controller
