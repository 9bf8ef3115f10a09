# What the chart installs with standalone=true, less the admission policy, which Kubernetes 1.29 does not have.
# It has the CRDs, so it is for a cluster without those of cert-manager and trust-manager.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../certificates
  - rbac.yaml
components:
  - ../certificates/requests
  - ../certificates/ingresses
  - ../bundles
patches:
  - path: deployment.yaml
