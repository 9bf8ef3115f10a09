# The values that record.ts renders the chart with. Between them they set every value.
defaults: {}

cluster:
  sources:
    ignoreNamespaces: [sandbox]
    configMaps: true
  targets:
    configMaps: true
  issuer:
    enabled: true

namespace:
  sources:
    scope: namespace
    namespace: shop
    certificates: false
  targets:
    configMaps: true
    extra:
      - { group: example.com, version: v1, resource: widgets, path: spec.ca, namespaced: true, pem: true }
  issuer:
    enabled: true
  leaderElection:
    useCertManagerLease: true

named:
  sources:
    scope: named
    named:
      secrets: [shop/ca, '{{ .Release.Name }}-tls']
      certificates: [shop/serving]
      configMaps: [shop/roots]
  targets:
    mutatingWebhookConfigurations: false
    customResourceDefinitions: false
    apiServices: false
    selector: 'app={{ .Release.Name }}'
    writableNames: [from-ca, from-issuer]
  issuer:
    enabled: true
    secrets: [shop/issued]
  metrics:
    tls:
      dynamic: { enabled: true, caSecretName: metrics-ca, extraDnsNames: [metrics.example.com], leafDuration: 24h }

pod:
  image:
    repository: registry.example.com/cainjector
    tag: latest
    digest: sha256:0000000000000000000000000000000000000000000000000000000000000000
    pullPolicy: Always
  imagePullSecrets: [{ name: registry }]
  replicaCount: 3
  resources:
    requests: { cpu: 20m, memory: 100Mi }
    limits: { memory: 1Gi }
  sources:
    files:
      corp: { volume: { configMap: { name: corp } }, path: root.pem }
  targets:
    validatingWebhookConfigurations: false
  rotation: merge
  retain: 24h
  leaderElection: { namespace: leases, leaseDuration: 30s, renewDeadline: 20s, retryPeriod: 5s }
  logging: { format: json, verbosity: 2 }
  extraArgs: [--field-manager=ours]
  extraEnv: [{ name: NO_PROXY, value: '*' }]
  healthPort: 8081
  podDisruptionBudget: { maxUnavailable: 50% }
  serviceAccount: { name: injector, annotations: { team: platform } }
  podSecurityContext: { runAsUser: 1000 }
  securityContext: { runAsGroup: 1000 }
  nameOverride: injector
  fullnameOverride: platform-injector
  commonLabels: { team: platform }
  podLabels: { tier: control }
  podAnnotations: { sidecar.istio.io/inject: 'false' }
  priorityClassName: system-cluster-critical
  nodeSelector: { pool: system }
  tolerations: [{ operator: Exists }]
  affinity:
    podAntiAffinity:
      requiredDuringSchedulingIgnoredDuringExecution: [{ topologyKey: kubernetes.io/hostname }]
  topologySpreadConstraints: [{ maxSkew: 2, topologyKey: zone, whenUnsatisfiable: DoNotSchedule }]

monitoring:
  issuer: { enabled: true }
  metrics:
    port: 8080
    serviceAnnotations: { prometheus.io/scrape: 'true' }
    tls: { secretName: metrics-tls }
  serviceMonitor: { enabled: true, labels: { release: prometheus }, interval: 1m, tlsConfig: { serverName: metrics } }
  prometheusRule: { enabled: true, labels: { release: prometheus }, alertLabels: { team: platform }, caExpiryDays: 7 }
  grafanaDashboard: { enabled: true, labels: { grafana_dashboard: ours }, annotations: { folder: platform } }
  networkPolicy:
    enabled: true
    metricsFrom: [{ namespaceSelector: { matchLabels: { name: monitoring } } }]
    egress: [{ ports: [{ protocol: TCP, port: 7443 }] }]

bare:
  leaderElection: { enabled: false }
  metrics: { enabled: false }
  podDisruptionBudget: { enabled: false }
  rbac: { create: false }
  serviceAccount: { create: false, name: existing }

certificates:
  certificateIssuer:
    enabled: true
    clusterResourceNamespace: sandbox
    certManagerLeaseNamespace: cert-manager
  prometheusRule: { enabled: true }

certificatesInNamespace:
  sources: { scope: namespace, namespace: shop }
  certificateIssuer: { enabled: true, aggregateClusterRoles: false }

namedCertificates:
  sources:
    scope: named
    named:
      secrets: [shop/ca, shop/serving-tls]
      certificates: [shop/serving]
  certificateIssuer: { enabled: true, installCRDs: false }

monitor:
  monitor: { enabled: true }
  prometheusRule: { enabled: true }
  networkPolicy: { enabled: true }

monitorInNamespace:
  sources: { scope: namespace, namespace: shop }
  targets: { apiServices: false }
  certificateIssuer: { enabled: true, installCRDs: false }
  monitor:
    enabled: true
    interval: 2s
    egress: [{ ports: [{ protocol: TCP, port: 9443 }] }]
  networkPolicy: { enabled: true }
