# The controller alone. Deleting this uninstalls it, so it has no CRD, and not the namespace with the ClusterIssuers' keys.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../default
patches:
  - path: rbac.yaml
  - path: deployment.yaml
  - patch: |
      $patch: delete
      apiVersion: v1
      kind: Namespace
      metadata:
        name: cainjector-system
