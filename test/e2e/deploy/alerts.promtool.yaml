# Unit tests for `promtool test rules`. Samples are a minute apart and time starts at 0.
rule_files: [../../../config/prometheus/alerts.yaml]
evaluation_interval: 1m

tests:
  - name: a target that stays not ready fires once, across replicas and changing reasons
    interval: 1m
    input_series:
      - series: cainjector_target_ready{job="cainjector", namespace="cainjector-system", pod="a", kind="ConfigMap", exported_namespace="shop", name="trust", reason="SourceNotFound"}
        values: 0x5 stale
      - series: cainjector_target_ready{job="cainjector", namespace="cainjector-system", pod="a", kind="ConfigMap", exported_namespace="shop", name="trust", reason="SourceEmpty"}
        values: _x6 0x10
      - series: cainjector_target_ready{job="cainjector", namespace="cainjector-system", pod="b", kind="ConfigMap", exported_namespace="shop", name="trust", reason="Pending"}
        values: _x8 0x8
    alert_rule_test:
      - { alertname: CainjectorTargetNotReady, eval_time: 9m, exp_alerts: [] }
      - alertname: CainjectorTargetNotReady
        eval_time: 11m
        exp_alerts:
          - exp_labels:
              severity: warning
              job: cainjector
              namespace: cainjector-system
              kind: ConfigMap
              exported_namespace: shop
              name: trust
            exp_annotations:
              summary: A CA bundle cannot be kept up to date.
              description: ConfigMap shop/trust is not ready. Its Events and "cainjector status --not-ready" give the reason and the fix.

  - name: a ready target, a short lag, a single fight and another release's problem stay quiet
    interval: 1m
    input_series:
      - series: cainjector_target_ready{job="cainjector", namespace="cainjector-system", pod="a", kind="APIService", name="fine"}
        values: 1x20
      - series: cainjector_target_ready{job="cainjector", namespace="cainjector-system", pod="b", kind="APIService", name="fine", reason="Pending"}
        values: 0x2 stale
      - series: cainjector_target_ready{job="cainjector", namespace="cainjector-system", pod="a", kind="APIService", name="once", reason="Contested"}
        values: 0x1 stale
      - series: cainjector_target_ready{job="cainjector", namespace="elsewhere", pod="c", kind="APIService", name="theirs", reason="SourceEmpty"}
        values: 0x20
    alert_rule_test:
      - { alertname: CainjectorTargetNotReady, eval_time: 11m, exp_alerts: [] }
      - { alertname: CainjectorTargetContested, eval_time: 11m, exp_alerts: [] }

  - name: a lasting fight fires as contested alone, though the target is ready now and then
    interval: 1m
    input_series:
      - series: cainjector_target_ready{job="cainjector", namespace="cainjector-system", pod="a", kind="APIService", name="v1.x", reason="Contested"}
        values: 0 0 stale 0 0 stale 0 0 stale 0 0 stale 0
      - series: cainjector_target_ready{job="cainjector", namespace="cainjector-system", pod="a", kind="APIService", name="v1.x"}
        values: _ _ 1 stale _ 1 stale _ 1 stale _ 1 stale
      - series: cainjector_target_ready{job="cainjector", namespace="cainjector-system", pod="b", kind="APIService", name="v1.x", reason="Pending"}
        values: 0x12
    alert_rule_test:
      - { alertname: CainjectorTargetNotReady, eval_time: 11m, exp_alerts: [] }
      - alertname: CainjectorTargetContested
        eval_time: 11m
        exp_alerts:
          - exp_labels:
              { severity: warning, job: cainjector, namespace: cainjector-system, kind: APIService, name: v1.x }
            exp_annotations:
              summary: Another writer keeps undoing a CA bundle.
              description: APIService v1.x has a second writer. Its Contested Event names the field manager to stop.

  - name: a CA with 13 days left fires once, and one with 15 days does not
    interval: 1m
    input_series:
      - series: cainjector_target_ca_expiry_timestamp_seconds{job="cainjector", namespace="cainjector-system", pod="a", kind="APIService", name="soon"}
        values: 1124400x20
      - series: cainjector_target_ca_expiry_timestamp_seconds{job="cainjector", namespace="cainjector-system", pod="b", kind="APIService", name="soon"}
        values: 1124400x20
      - series: cainjector_target_ca_expiry_timestamp_seconds{job="cainjector", namespace="cainjector-system", pod="a", kind="APIService", name="later"}
        values: 1296000x20
    alert_rule_test:
      - alertname: CainjectorCAExpiresSoon
        eval_time: 20m
        exp_alerts:
          - exp_labels:
              { severity: warning, job: cainjector, namespace: cainjector-system, kind: APIService, name: soon }
            exp_annotations:
              summary: A CA is about to expire and has no successor.
              description: The last CA in the source of APIService soon has 13d 0h 0m 0s left. Renew it.

  - name: a handover is quiet, but standbys alone fire, and go on firing when they vanish
    interval: 1m
    input_series:
      - series: leader_election_master_status{job="cainjector", namespace="cainjector-system", pod="a", name="cainjector"}
        values: 1x2 0x17 stale
      - series: leader_election_master_status{job="cainjector", namespace="cainjector-system", pod="b", name="cainjector"}
        values: 0x4 1x5 0x9 stale
      - series: leader_election_master_status{job="other-operator", namespace="cainjector-system", pod="c", name="other"}
        values: 1x30
    alert_rule_test:
      - { alertname: CainjectorNoLeader, eval_time: 4m, exp_alerts: [] }
      - { alertname: CainjectorNoLeader, eval_time: 10m, exp_alerts: [] }
      - alertname: CainjectorNoLeader
        eval_time: 17m
        exp_alerts: &noLeader
          - exp_labels: { severity: critical, job: cainjector, namespace: cainjector-system }
            exp_annotations:
              summary: No replica is injecting CA bundles.
              description: No replica of cainjector-system/cainjector leads, or none is scraped. Look at its Pods and their /readyz.
      - { alertname: CainjectorNoLeader, eval_time: 23m, exp_alerts: *noLeader }

  - name: a serving certificate past its renewal time fires, and a short-lived one before it does not
    interval: 1m
    input_series:
      - series: cainjector_issuer_certificate_expiry_timestamp_seconds{job="cainjector", namespace="cainjector-system", service="cainjector", exported_namespace="shop", exported_service="late", secret="late-tls"}
        values: 87600x20
      - series: cainjector_issuer_certificate_renewal_timestamp_seconds{job="cainjector", namespace="cainjector-system", service="cainjector", exported_namespace="shop", exported_service="late", secret="late-tls"}
        values: 60x20
      - series: cainjector_issuer_certificate_expiry_timestamp_seconds{job="cainjector", namespace="cainjector-system", service="cainjector", exported_namespace="shop", exported_service="brief", secret="brief-tls"}
        values: 3600x20
      - series: cainjector_issuer_certificate_renewal_timestamp_seconds{job="cainjector", namespace="cainjector-system", service="cainjector", exported_namespace="shop", exported_service="brief", secret="brief-tls"}
        values: 2400x20
    alert_rule_test:
      - { alertname: CainjectorServingCertificateExpiring, eval_time: 10m, exp_alerts: [] }
      - alertname: CainjectorServingCertificateExpiring
        eval_time: 20m
        exp_alerts:
          - exp_labels:
              severity: critical
              job: cainjector
              namespace: cainjector-system
              service: cainjector
              exported_namespace: shop
              exported_service: late
              secret: late-tls
            exp_annotations:
              summary: A serving certificate was not renewed on time.
              description: The certificate of Service shop/late is overdue and has 1d 0h 0m 0s left. The Events of the Service say why.

  - name: a Service that gets no certificate fires, also when the scrape adds no service label
    interval: 1m
    input_series:
      - series: cainjector_issuer_ready{job="cainjector", namespace="cainjector-system", exported_namespace="shop", service="stuck", secret="taken", reason="WriteFailed"}
        values: 0x12
      - series: cainjector_issuer_ready{job="cainjector", namespace="cainjector-system", exported_namespace="shop", service="fine", secret="fine-tls"}
        values: 1x12
    alert_rule_test:
      - alertname: CainjectorIssuerNotReady
        eval_time: 11m
        exp_alerts:
          - exp_labels:
              severity: warning
              job: cainjector
              namespace: cainjector-system
              exported_namespace: shop
              service: stuck
              secret: taken
            exp_annotations:
              summary: A serving certificate cannot be issued.
              description: The Secret of Service shop/stuck cannot be kept up to date. The Events of the Service say why.
