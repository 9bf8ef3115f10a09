# Made from charts/cainjector by scripts/render-config.mjs. Change the chart, not this file.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: cainjector-system:cainjector:requests:edit
  labels:
    app.kubernetes.io/instance: cainjector
    app.kubernetes.io/name: cainjector
    app.kubernetes.io/version: 0.3.0
    rbac.authorization.k8s.io/aggregate-to-edit: 'true'
rules:
  - apiGroups:
      - cert-manager.io
    resources:
      - certificaterequests
    verbs:
      - create
      - update
      - patch
      - delete
      - deletecollection
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: cainjector-system:cainjector:requests:view
  labels:
    app.kubernetes.io/instance: cainjector
    app.kubernetes.io/name: cainjector
    app.kubernetes.io/version: 0.3.0
    rbac.authorization.k8s.io/aggregate-to-view: 'true'
rules:
  - apiGroups:
      - cert-manager.io
    resources:
      - certificaterequests
    verbs:
      - get
      - list
      - watch
