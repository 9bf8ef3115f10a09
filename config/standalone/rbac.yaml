# Made from charts/cainjector by scripts/render-config.mjs. Change the chart, not this file.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/instance: cainjector
    app.kubernetes.io/name: cainjector
    app.kubernetes.io/version: 0.3.0
  name: cainjector-system:cainjector:monitor
rules:
  - apiGroups:
      - ''
    resources:
      - services
      - endpoints
      - pods
      - namespaces
    verbs:
      - list
  - apiGroups:
      - cert-manager.io
    resources:
      - issuers
      - clusterissuers
    verbs:
      - list
  - apiGroups:
      - discovery.k8s.io
    resources:
      - endpointslices
    verbs:
      - list
  - apiGroups:
      - networking.k8s.io
    resources:
      - networkpolicies
    verbs:
      - list
  - apiGroups:
      - cert-manager.io
    resources:
      - certificates
    verbs:
      - get
      - list
      - watch
      - patch
  - apiGroups:
      - apps
    resources:
      - deployments
      - statefulsets
      - daemonsets
    verbs:
      - get
      - list
      - patch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    app.kubernetes.io/instance: cainjector
    app.kubernetes.io/name: cainjector
    app.kubernetes.io/version: 0.3.0
  name: cainjector-system:cainjector:monitor
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: cainjector-system:cainjector:monitor
subjects:
  - kind: ServiceAccount
    name: cainjector
    namespace: cainjector-system
