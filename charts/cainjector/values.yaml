# README.md describes every value; values.schema.json checks them.

# Turns on Certificates, CertificateRequests, Ingresses, Bundles, the monitor and restarts. Their own switches are
# commented out below, because one that is set wins over this, whether it is true or false.
standalone: false

image:
  repository: cainjector
  tag: ''
  digest: ''
  pullPolicy: IfNotPresent
imagePullSecrets: []

replicaCount: 1

# A memory of `auto` follows the features that are on.
resources:
  requests:
    cpu: 10m
    memory: auto
  limits:
    memory: auto

# Where CAs are read from. The arguments and the RBAC rules both follow.
sources:
  scope: cluster # cluster, namespace or named
  namespace: ''
  ignoreNamespaces: []
  named:
    secrets: []
    certificates: []
    configMaps: []
  certificates: true
  configMaps: false
  clusterTrustBundles: false
  files: {}

# What is written.
targets:
  validatingWebhookConfigurations: true
  mutatingWebhookConfigurations: true
  customResourceDefinitions: true
  apiServices: true
  configMaps: false
  extra: []
  selector: ''
  writableNames: []

rotation: ''
retain: ''

# How long a new root of a Certificate or an annotated Service is in ca.crt before it signs.
caOverlap: ''

issuer:
  enabled: false
  secrets: []

# Fulfils cert-manager.io Certificates whose issuer is selfSigned or ca.
certificateIssuer:
  # enabled: true
  installCRDs: true
  aggregateClusterRoles: true
  admissionPolicy: true
  clusterResourceNamespace: ''
  certManagerLeaseNamespace: ''
  # Makes the Certificates that Ingresses, Gateways and ListenerSets ask for by annotation.
  # ingresses: true
  # For an Ingress that has kubernetes.io/tls-acme and names no issuer.
  defaultIssuer:
    name: ''
    kind: Issuer

# Serves CertificateRequests: external issuers, Vault and approval. Needs certificateIssuer.enabled.
certificateRequests:
  # enabled: true
  # With false nothing is approved here, and every issuance waits for an approver such as approver-policy.
  autoApprove: true
  # An empty list stands for all signers.
  approveSignerNames:
    - issuers.cert-manager.io/*
    - clusterissuers.cert-manager.io/*
  webhookPort: 10250

# Fulfils trust.cert-manager.io Bundles: a copy of some CAs in every namespace.
bundles:
  # enabled: true
  installCRDs: true
  trustNamespace: ''
  secretTargets:
    enabled: false
    authorizedSecrets: []
    authorizedSecretsAll: false

# Checks every webhook and aggregated API, annotated or not, and exports the findings.
monitor:
  # enabled: true
  interval: ''
  # Added to networkPolicy.egress. A webhook may listen on any address and port.
  egress:
    - ports: [{ protocol: TCP }]

# Restarts the workloads whose Pods do not load a new certificate. Needs the monitor.
restarts:
  # enabled: true
  delay: ''

leaderElection:
  enabled: true
  useCertManagerLease: false
  namespace: ''
  leaseDuration: ''
  renewDeadline: ''
  retryPeriod: ''

logging:
  format: text
  verbosity: 0

extraArgs: []
extraEnv: []

healthPort: 9403

metrics:
  enabled: true
  port: 9402
  serviceAnnotations: {}
  tls:
    secretName: ''
    dynamic:
      enabled: false
      caSecretName: ''
      extraDnsNames: []
      leafDuration: ''

serviceMonitor:
  enabled: false
  labels: {}
  interval: 30s
  tlsConfig: {}

prometheusRule:
  enabled: false
  labels: {}
  alertLabels: {}
  caExpiryDays: 14
  runbookUrl: ''

grafanaDashboard:
  enabled: false
  labels:
    grafana_dashboard: '1'
  annotations: {}

networkPolicy:
  enabled: false
  metricsFrom: []
  egress:
    # The API server, before and after its Service address is translated.
    - ports:
        - { protocol: TCP, port: 443 }
        - { protocol: TCP, port: 6443 }
        - { protocol: TCP, port: 8443 }
    # Some platforms give Pods the API server by name.
    - ports:
        - { protocol: UDP, port: 53 }
        - { protocol: TCP, port: 53 }

podDisruptionBudget:
  enabled: true
  maxUnavailable: 1

rbac:
  create: true

serviceAccount:
  create: true
  name: ''
  annotations: {}

podSecurityContext:
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault

securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]

nameOverride: ''
fullnameOverride: ''
commonLabels: {}
podLabels: {}
podAnnotations: {}
priorityClassName: ''
nodeSelector:
  kubernetes.io/os: linux
tolerations: []
affinity: {}
topologySpreadConstraints: []
