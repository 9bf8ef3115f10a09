apiVersion: v2
name: cainjector
description: Keeps the caBundle of Kubernetes webhooks, CRDs and aggregated APIs right
type: application
version: 0.3.0
appVersion: 0.3.0
keywords: [admission-webhook, ca-bundle, cert-manager, tls]
