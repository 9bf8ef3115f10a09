# CertificateRequests: external issuers, Vault and approval. List it under `components`, beside the folder above.
# Beside ../existing-crds, list ./controller instead.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - crds
components:
  - controller
