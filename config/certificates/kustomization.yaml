# The base, with the Certificate issuer on. Where cert-manager's CRDs are installed, use ./controller alone.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - crds.yaml
  - user-roles.yaml
  - controller
