# Made from charts/cainjector by scripts/render-config.mjs. Change the chart, not this file.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: cainjector
  namespace: cainjector-system
  labels:
    app.kubernetes.io/instance: cainjector
    app.kubernetes.io/name: cainjector
    app.kubernetes.io/version: 0.3.0
