# Bundles and their CRD. List it under `components`, beside ../default or ../certificates under `resources`.
# Where trust-manager's CRD is installed, list ./controller instead.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - crd.yaml
components:
  - controller
