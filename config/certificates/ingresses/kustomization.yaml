# Certificates for annotated Ingresses and Gateways. List it under `components`, beside any of the other folders here.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: { kind: Deployment, name: cainjector }
    patch: |
      - op: add
        path: /spec/template/spec/containers/0/args/-
        value: --enable-ingress-certificates=true
  - target: { kind: ClusterRole, name: cainjector-system:cainjector }
    patch: |
      - op: add
        path: /rules/-
        value: { apiGroups: [cert-manager.io], resources: [certificates], verbs: [create, update, delete] }
      - op: add
        path: /rules/-
        value: { apiGroups: [networking.k8s.io], resources: [ingresses], verbs: [get, list, watch] }
      - op: add
        path: /rules/-
        value: { apiGroups: [networking.k8s.io], resources: [ingresses/finalizers], verbs: [update] }
      - op: add
        path: /rules/-
        value: { apiGroups: [gateway.networking.k8s.io], resources: [gateways, listenersets], verbs: [get, list, watch] }
      - op: add
        path: /rules/-
        value: { apiGroups: [gateway.networking.k8s.io], resources: [gateways/finalizers, listenersets/finalizers], verbs: [update] }
