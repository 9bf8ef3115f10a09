# Made from charts/cainjector by scripts/render-config.mjs. Change the chart, not this file.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/instance: cainjector
    app.kubernetes.io/name: cainjector
    app.kubernetes.io/version: 0.3.0
  name: cainjector-system:cainjector:bundles
rules:
  - apiGroups:
      - trust.cert-manager.io
    resources:
      - bundles
    verbs:
      - get
      - list
      - watch
  - apiGroups:
      - trust.cert-manager.io
    resources:
      - bundles/status
    verbs:
      - patch
  - apiGroups:
      - trust.cert-manager.io
    resources:
      - bundles/finalizers
    verbs:
      - update
  - apiGroups:
      - ''
    resources:
      - namespaces
    verbs:
      - list
      - watch
  - apiGroups:
      - ''
    resources:
      - configmaps
    verbs:
      - get
      - list
      - watch
      - create
      - update
      - patch
      - delete
  - apiGroups:
      - certificates.k8s.io
    resources:
      - clustertrustbundles
    verbs:
      - get
      - list
      - watch
      - create
      - patch
      - delete
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    app.kubernetes.io/instance: cainjector
    app.kubernetes.io/name: cainjector
    app.kubernetes.io/version: 0.3.0
  name: cainjector-system:cainjector:bundles
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: cainjector-system:cainjector:bundles
subjects:
  - kind: ServiceAccount
    name: cainjector
    namespace: cainjector-system
