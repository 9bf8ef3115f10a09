# Switches Bundles on, with the Pod's own namespace as the trust namespace. It has no CRD, so deleting it deletes no Bundle.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - rbac.yaml
patches:
  - target: { kind: Deployment, name: cainjector }
    patch: |
      - { op: add, path: /spec/template/spec/containers/0/args/-, value: --enable-bundles=true }
      - { op: add, path: /spec/template/spec/containers/0/args/-, value: '--trust-namespace=$(POD_NAMESPACE)' }
