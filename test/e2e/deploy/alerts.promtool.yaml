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
              runbook_url: docs/alerts.md#cainjectortargetnotready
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
              runbook_url: docs/alerts.md#cainjectortargetcontested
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
              runbook_url: docs/alerts.md#cainjectorcaexpiressoon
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
              runbook_url: docs/alerts.md#cainjectornoleader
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
              runbook_url: docs/alerts.md#cainjectorservingcertificateexpiring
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
              runbook_url: docs/alerts.md#cainjectorissuernotready
              summary: A serving certificate cannot be issued.
              description: The Secret of Service shop/stuck cannot be kept up to date. The Events of the Service say why.

  - name: a Certificate that stays not ready fires, and one that is issued after a while does not
    interval: 1m
    input_series:
      - series: certmanager_certificate_ready_status{job="cainjector", namespace="cainjector-system", exported_namespace="shop", name="stuck", condition="True"}
        values: 0x12
      - series: certmanager_certificate_ready_status{job="cainjector", namespace="cainjector-system", exported_namespace="shop", name="stuck", condition="False"}
        values: 1x12
      - series: certmanager_certificate_ready_status{job="cainjector", namespace="cainjector-system", exported_namespace="shop", name="slow", condition="True"}
        values: 0x3 1x9
      - series: certmanager_certificate_ready_status{job="cainjector", namespace="cainjector-system", exported_namespace="shop", name="slow", condition="False"}
        values: 1x3 0x9
    alert_rule_test:
      - { alertname: CainjectorCertificateNotReady, eval_time: 9m, exp_alerts: [] }
      - alertname: CainjectorCertificateNotReady
        eval_time: 11m
        exp_alerts:
          - exp_labels:
              {
                severity: warning,
                job: cainjector,
                namespace: cainjector-system,
                exported_namespace: shop,
                name: stuck,
              }
            exp_annotations:
              runbook_url: docs/alerts.md#cainjectorcertificatenotready
              summary: A Certificate cannot be issued.
              description: Certificate shop/stuck cannot be kept up to date. Its Events and its Ready condition say why.

  - name: a Certificate fires halfway from its renewal to its expiry, and not if it is a little late or was never issued
    interval: 1m
    input_series:
      - series: certmanager_certificate_expiration_timestamp_seconds{job="cainjector", namespace="cainjector-system", exported_namespace="shop", name="late"}
        values: 1800x25
      - series: certmanager_certificate_renewal_timestamp_seconds{job="cainjector", namespace="cainjector-system", exported_namespace="shop", name="late"}
        values: 60x25
      - series: certmanager_certificate_expiration_timestamp_seconds{job="cainjector", namespace="cainjector-system", exported_namespace="shop", name="waiting"}
        values: 2592000x25
      - series: certmanager_certificate_renewal_timestamp_seconds{job="cainjector", namespace="cainjector-system", exported_namespace="shop", name="waiting"}
        values: 60x25
      - series: certmanager_certificate_expiration_timestamp_seconds{job="cainjector", namespace="cainjector-system", exported_namespace="shop", name="new"}
        values: 0x25
      - series: certmanager_certificate_renewal_timestamp_seconds{job="cainjector", namespace="cainjector-system", exported_namespace="shop", name="new"}
        values: 0x25
    alert_rule_test:
      - { alertname: CainjectorCertificateNotRenewed, eval_time: 19m, exp_alerts: [] }
      - alertname: CainjectorCertificateNotRenewed
        eval_time: 22m
        exp_alerts:
          - exp_labels:
              {
                severity: critical,
                job: cainjector,
                namespace: cainjector-system,
                exported_namespace: shop,
                name: late,
              }
            exp_annotations:
              runbook_url: docs/alerts.md#cainjectorcertificatenotrenewed
              summary: A Certificate was not renewed on time.
              description: Certificate shop/late is overdue and has 8m 0s left. Its Events say why.

  - name: a failing server pages after two minutes, and a short failure or an unverified server does not
    interval: 1m
    input_series:
      - series: cainjector_servers{job="cainjector", namespace="cainjector-system", kind="APIService", name="down", state="failing"}
        values: 0 1x20
      - series: cainjector_servers{job="cainjector", namespace="cainjector-system", kind="APIService", name="down", state="verified"}
        values: 2 1x20
      - series: cainjector_finding{job="cainjector", namespace="cainjector-system", kind="APIService", name="down", code="UnknownAuthority", severity="error"}
        values: _ 1x20
      - series: cainjector_servers{job="cainjector", namespace="cainjector-system", kind="APIService", name="restarted", state="failing"}
        values: 0 1 1 0x18
      - series: cainjector_servers{job="cainjector", namespace="cainjector-system", kind="APIService", name="firewalled", state="failing"}
        values: 0x21
      - series: cainjector_servers{job="cainjector", namespace="cainjector-system", kind="APIService", name="firewalled", state="unverified"}
        values: 2x21
    alert_rule_test:
      - { alertname: CainjectorWebhookFailing, eval_time: 2m, exp_alerts: [] }
      - alertname: CainjectorWebhookFailing
        eval_time: 3m
        exp_alerts:
          - exp_labels:
              { severity: critical, job: cainjector, namespace: cainjector-system, kind: APIService, name: down }
            exp_annotations:
              runbook_url: docs/alerts.md#cainjectorwebhookfailing
              summary: The API server cannot call a webhook or an aggregated API.
              description: Calls for APIService down fail. Its Events and "cainjector check" give the cause and the fix.
      - { alertname: CainjectorWebhookAtRisk, eval_time: 20m, exp_alerts: [] }

  - name: a target that is not ready while its calls work gives one warning, and no page
    interval: 1m
    input_series:
      - series: cainjector_target_ready{job="cainjector", namespace="cainjector-system", kind="APIService", name="orphan", reason="SourceNotFound"}
        values: 0x20
      - series: cainjector_finding{job="cainjector", namespace="cainjector-system", kind="APIService", name="orphan", code="SourceNotFound", severity="error"}
        values: 1x20
      - series: cainjector_servers{job="cainjector", namespace="cainjector-system", kind="APIService", name="orphan", state="verified"}
        values: 1x20
      - series: cainjector_servers{job="cainjector", namespace="cainjector-system", kind="APIService", name="orphan", state="failing"}
        values: 0x20
    alert_rule_test:
      - { alertname: CainjectorWebhookFailing, eval_time: 20m, exp_alerts: [] }
      - { alertname: CainjectorWebhookAtRisk, eval_time: 20m, exp_alerts: [] }
      - alertname: CainjectorTargetNotReady
        eval_time: 20m
        exp_alerts:
          - exp_labels:
              { severity: warning, job: cainjector, namespace: cainjector-system, kind: APIService, name: orphan }
            exp_annotations:
              runbook_url: docs/alerts.md#cainjectortargetnotready
              summary: A CA bundle cannot be kept up to date.
              description: APIService orphan is not ready. Its Events and "cainjector status --not-ready" give the reason and the fix.

  - name: an error that fails no call yet warns, and a warning does not
    interval: 1m
    input_series:
      - series: cainjector_finding{job="cainjector", namespace="cainjector-system", kind="APIService", name="shared", code="SecretConflict", severity="error"}
        values: 1x20
      - series: cainjector_servers{job="cainjector", namespace="cainjector-system", kind="APIService", name="shared", state="failing"}
        values: 0x20
      - series: cainjector_finding{job="cainjector", namespace="cainjector-system", kind="APIService", name="untidy", code="BundleGrowing", severity="warning"}
        values: 1x20
    alert_rule_test:
      - alertname: CainjectorWebhookAtRisk
        eval_time: 16m
        exp_alerts:
          - exp_labels:
              { severity: warning, job: cainjector, namespace: cainjector-system, kind: APIService, name: shared }
            exp_annotations:
              runbook_url: docs/alerts.md#cainjectorwebhookatrisk
              summary: A webhook or an aggregated API has a fault that will make its calls fail.
              description: APIService shared has an error. Its Events and "cainjector check" give the cause and the fix.

  - name: a served certificate fires in the last tenth of its lifetime, and at most 14 days ahead
    interval: 1m
    input_series:
      - series: cainjector_served_certificate_expiry_timestamp_seconds{job="cainjector", namespace="cainjector-system", kind="APIService", name="week-new"}
        values: 518580x3
      - series: cainjector_served_certificate_lifetime_seconds{job="cainjector", namespace="cainjector-system", kind="APIService", name="week-new"}
        values: 604800x3
      - series: cainjector_served_certificate_expiry_timestamp_seconds{job="cainjector", namespace="cainjector-system", kind="APIService", name="week-ending"}
        values: 43380x3
      - series: cainjector_served_certificate_lifetime_seconds{job="cainjector", namespace="cainjector-system", kind="APIService", name="week-ending"}
        values: 604800x3
      - series: cainjector_served_certificate_expiry_timestamp_seconds{job="cainjector", namespace="cainjector-system", kind="APIService", name="decade-month-left"}
        values: 2592180x3
      - series: cainjector_served_certificate_lifetime_seconds{job="cainjector", namespace="cainjector-system", kind="APIService", name="decade-month-left"}
        values: 315360000x3
      - series: cainjector_served_certificate_expiry_timestamp_seconds{job="cainjector", namespace="cainjector-system", kind="APIService", name="decade-ending"}
        values: 1123380x3
      - series: cainjector_served_certificate_lifetime_seconds{job="cainjector", namespace="cainjector-system", kind="APIService", name="decade-ending"}
        values: 315360000x3
    alert_rule_test:
      - alertname: CainjectorServedCertificateExpiresSoon
        eval_time: 3m
        exp_alerts:
          - exp_labels:
              { severity: warning, job: cainjector, namespace: cainjector-system, kind: APIService, name: week-ending }
            exp_annotations:
              runbook_url: docs/alerts.md#cainjectorservedcertificateexpiressoon
              summary: A served certificate is near its end.
              description: A certificate served for APIService week-ending has 12h 0m 0s left. Renew it, and see that every Pod loads the new one.
          - exp_labels:
              {
                severity: warning,
                job: cainjector,
                namespace: cainjector-system,
                kind: APIService,
                name: decade-ending,
              }
            exp_annotations:
              runbook_url: docs/alerts.md#cainjectorservedcertificateexpiressoon
              summary: A served certificate is near its end.
              description: A certificate served for APIService decade-ending has 13d 0h 0m 0s left. Renew it, and see that every Pod loads the new one.

  - name: the last CA of a bundle fires in the last tenth of its lifetime, and at most 14 days ahead
    interval: 1m
    input_series:
      - series: cainjector_bundle_expiry_timestamp_seconds{job="cainjector", namespace="cainjector-system", kind="APIService", name="week-new"}
        values: 518580x3
      - series: cainjector_bundle_lifetime_seconds{job="cainjector", namespace="cainjector-system", kind="APIService", name="week-new"}
        values: 604800x3
      - series: cainjector_bundle_expiry_timestamp_seconds{job="cainjector", namespace="cainjector-system", kind="APIService", name="week-ending"}
        values: 43380x3
      - series: cainjector_bundle_lifetime_seconds{job="cainjector", namespace="cainjector-system", kind="APIService", name="week-ending"}
        values: 604800x3
      - series: cainjector_bundle_expiry_timestamp_seconds{job="cainjector", namespace="cainjector-system", kind="APIService", name="decade-month-left"}
        values: 2592180x3
      - series: cainjector_bundle_lifetime_seconds{job="cainjector", namespace="cainjector-system", kind="APIService", name="decade-month-left"}
        values: 315360000x3
      - series: cainjector_bundle_expiry_timestamp_seconds{job="cainjector", namespace="cainjector-system", kind="APIService", name="decade-ending"}
        values: 1123380x3
      - series: cainjector_bundle_lifetime_seconds{job="cainjector", namespace="cainjector-system", kind="APIService", name="decade-ending"}
        values: 315360000x3
    alert_rule_test:
      - alertname: CainjectorBundleExpiresSoon
        eval_time: 3m
        exp_alerts:
          - exp_labels:
              { severity: warning, job: cainjector, namespace: cainjector-system, kind: APIService, name: week-ending }
            exp_annotations:
              runbook_url: docs/alerts.md#cainjectorbundleexpiressoon
              summary: The last CA of a bundle is near its end.
              description: The last CA in the bundle of APIService week-ending has 12h 0m 0s left. Add its successor.
          - exp_labels:
              {
                severity: warning,
                job: cainjector,
                namespace: cainjector-system,
                kind: APIService,
                name: decade-ending,
              }
            exp_annotations:
              runbook_url: docs/alerts.md#cainjectorbundleexpiressoon
              summary: The last CA of a bundle is near its end.
              description: The last CA in the bundle of APIService decade-ending has 13d 0h 0m 0s left. Add its successor.

  - name: a monitor that stops fires
    interval: 1m
    input_series:
      - series: leader_election_master_status{job="cainjector", namespace="cainjector-system", pod="a"}
        values: 1x20
      - series: cainjector_monitor_last_run_timestamp_seconds{job="cainjector", namespace="cainjector-system", pod="a"}
        values: 0+60x5 300x14
    alert_rule_test:
      - { alertname: CainjectorMonitorStopped, eval_time: 12m, exp_alerts: [] }
      - alertname: CainjectorMonitorStopped
        eval_time: 13m
        exp_alerts:
          - exp_labels: { severity: warning, job: cainjector, namespace: cainjector-system }
            exp_annotations:
              runbook_url: docs/alerts.md#cainjectormonitorstopped
              summary: Webhooks are no longer checked.
              description: The monitor of cainjector-system/cainjector has missed three runs, so its other alerts are blind. Look at the log of the leader.

  - name: a workload that is not restarted fires, unless it only waited for a rollout
    interval: 1m
    input_series:
      - series: cainjector_finding{job="cainjector", namespace="cainjector-system", exported_namespace="shop", kind="Deployment", name="paused", code="NotRestarted", severity="warning"}
        values: 1x20
      - series: cainjector_finding{job="cainjector", namespace="cainjector-system", exported_namespace="shop", kind="Deployment", name="rolling", code="NotRestarted", severity="warning"}
        values: 1x5 stale
    alert_rule_test:
      - { alertname: CainjectorNotRestarted, eval_time: 14m, exp_alerts: [] }
      - alertname: CainjectorNotRestarted
        eval_time: 16m
        exp_alerts:
          - exp_labels:
              {
                severity: warning,
                job: cainjector,
                namespace: cainjector-system,
                exported_namespace: shop,
                kind: Deployment,
                name: paused,
              }
            exp_annotations:
              runbook_url: docs/alerts.md#cainjectornotrestarted
              summary: Pods have an old certificate, and a restart is unsafe or did not help.
              description: Deployment shop/paused has not loaded its certificate. Its NotRestarted Event says why, and what to do.

  - name: a monitor that never ran fires
    interval: 1m
    input_series:
      - series: leader_election_master_status{job="cainjector", namespace="cainjector-system", pod="a"}
        values: 1x20
    alert_rule_test:
      - alertname: CainjectorMonitorStopped
        eval_time: 5m
        exp_alerts:
          - exp_labels: { severity: warning, job: cainjector, namespace: cainjector-system }
            exp_annotations:
              runbook_url: docs/alerts.md#cainjectormonitorstopped
              summary: Webhooks are no longer checked.
              description: The monitor of cainjector-system/cainjector has missed three runs, so its other alerts are blind. Look at the log of the leader.

  - name: a change of leader is no stopped monitor
    interval: 1m
    input_series:
      - series: leader_election_master_status{job="cainjector", namespace="cainjector-system", pod="a"}
        values: 1x5 stale
      - series: cainjector_monitor_last_run_timestamp_seconds{job="cainjector", namespace="cainjector-system", pod="a"}
        values: 0+60x5 stale
      - series: leader_election_master_status{job="cainjector", namespace="cainjector-system", pod="b"}
        values: 0x5 1x14
      - series: cainjector_monitor_last_run_timestamp_seconds{job="cainjector", namespace="cainjector-system", pod="b"}
        values: _x8 480+60x12
    alert_rule_test:
      - { alertname: CainjectorMonitorStopped, eval_time: 7m, exp_alerts: [] }
      - { alertname: CainjectorMonitorStopped, eval_time: 13m, exp_alerts: [] }

  - name: a long wait for trust fires by its own name alone, and a short one does not
    interval: 1m
    input_series:
      - series: cainjector_issuer_ready{job="cainjector", namespace="cainjector-system", exported_namespace="shop", service="held", secret="tls", reason="AwaitingTrust"}
        values: 0x20
      - series: cainjector_issuer_ready{job="cainjector", namespace="cainjector-system", exported_namespace="shop", service="brief", secret="tls", reason="AwaitingTrust"}
        values: 0x2 stale
      - series: cainjector_certificate_problem{job="cainjector", namespace="cainjector-system", exported_namespace="shop", name="held", reason="AwaitingTrust"}
        values: 1x20
      - series: certmanager_certificate_ready_status{job="cainjector", namespace="cainjector-system", exported_namespace="shop", name="held", condition="True"}
        values: 1x20
    alert_rule_test:
      - { alertname: CainjectorServiceAwaitingTrust, eval_time: 14m, exp_alerts: [] }
      - { alertname: CainjectorCertificateAwaitingTrust, eval_time: 14m, exp_alerts: [] }
      - { alertname: CainjectorIssuerNotReady, eval_time: 16m, exp_alerts: [] }
      - { alertname: CainjectorCertificateNotReady, eval_time: 16m, exp_alerts: [] }
      - alertname: CainjectorServiceAwaitingTrust
        eval_time: 16m
        exp_alerts:
          - exp_labels:
              {
                severity: warning,
                job: cainjector,
                namespace: cainjector-system,
                exported_namespace: shop,
                service: held,
                secret: tls,
              }
            exp_annotations:
              runbook_url: docs/alerts.md#cainjectorserviceawaitingtrust
              summary: A new CA is waiting for a target to trust it.
              description: Calls still work, but the new CA of Service shop/held cannot sign yet. Its AwaitingTrust Event names the targets.
      - alertname: CainjectorCertificateAwaitingTrust
        eval_time: 16m
        exp_alerts:
          - exp_labels:
              { severity: warning, job: cainjector, namespace: cainjector-system, exported_namespace: shop, name: held }
            exp_annotations:
              runbook_url: docs/alerts.md#cainjectorcertificateawaitingtrust
              summary: A new CA is waiting for a target to trust it.
              description: Calls still work, but the renewal of Certificate shop/held is held back. Its AwaitingTrust Event names the targets.

  - name: a Certificate that is still Ready, but cannot be written, fires
    interval: 1m
    input_series:
      - series: cainjector_certificate_problem{job="cainjector", namespace="cainjector-system", exported_namespace="shop", name="denied", reason="WriteFailed"}
        values: 1x12
      - series: certmanager_certificate_ready_status{job="cainjector", namespace="cainjector-system", exported_namespace="shop", name="denied", condition="True"}
        values: 1x12
    alert_rule_test:
      - alertname: CainjectorCertificateNotReady
        eval_time: 11m
        exp_alerts:
          - exp_labels:
              {
                severity: warning,
                job: cainjector,
                namespace: cainjector-system,
                exported_namespace: shop,
                name: denied,
              }
            exp_annotations:
              runbook_url: docs/alerts.md#cainjectorcertificatenotready
              summary: A Certificate cannot be issued.
              description: Certificate shop/denied cannot be kept up to date. Its Events and its Ready condition say why.

  - name: giving way to cert-manager is quiet, and being unable to tell fires
    interval: 1m
    input_series:
      - series: cainjector_certificate_issuer_paused{job="cainjector", namespace="cainjector-system", reason="CertManagerRunning"}
        values: 1x12 stale
      - series: cainjector_certificate_issuer_paused{job="cainjector", namespace="cainjector-system", reason="CertManagerInstalled"}
        values: 1x12 stale
      - series: cainjector_certificate_issuer_paused{job="cainjector", namespace="cainjector-system", reason="LeaseUnreadable"}
        values: _x13 1x12
    alert_rule_test:
      - { alertname: CainjectorCertificateIssuerPaused, eval_time: 12m, exp_alerts: [] }
      - alertname: CainjectorCertificateIssuerPaused
        eval_time: 24m
        exp_alerts:
          - exp_labels: { severity: warning, job: cainjector, namespace: cainjector-system }
            exp_annotations:
              runbook_url: docs/alerts.md#cainjectorcertificateissuerpaused
              summary: No Certificate is issued or renewed.
              description: cainjector-system/cainjector cannot tell whether cert-manager is installed, so it waits. Its log gives the cause.

  - name: a Certificate that cert-manager leaves overdue fires, and one that it renews in a moment does not
    interval: 1m
    input_series:
      - series: cainjector_certificate_overdue{job="cainjector", namespace="cainjector-system", exported_namespace="shop", name="left"}
        values: 1x20
      - series: cainjector_certificate_overdue{job="cainjector", namespace="cainjector-system", exported_namespace="shop", name="renewed"}
        values: 1x3 stale
    alert_rule_test:
      - alertname: CainjectorCertificateOverdue
        eval_time: 16m
        exp_alerts:
          - exp_labels:
              {
                severity: critical,
                job: cainjector,
                namespace: cainjector-system,
                exported_namespace: shop,
                name: left,
              }
            exp_annotations:
              runbook_url: docs/alerts.md#cainjectorcertificateoverdue
              summary: A Certificate is left to cert-manager, which does not renew it.
              description: Certificate shop/left is overdue. See that the controller of cert-manager runs, or finish uninstalling it. "cainjector status certificate" says why it is left to it.

  - name: a CA near its end fires, and other warnings do not
    interval: 1m
    input_series:
      - series: cainjector_certificate_warning{job="cainjector", namespace="cainjector-system", exported_namespace="shop", name="web", reason="CAExpiring"}
        values: 1x20
      - series: cainjector_certificate_warning{job="cainjector", namespace="cainjector-system", exported_namespace="shop", name="typo", reason="UnknownField"}
        values: 1x20
    alert_rule_test:
      - alertname: CainjectorCertificateCAExpiring
        eval_time: 16m
        exp_alerts:
          - exp_labels:
              { severity: warning, job: cainjector, namespace: cainjector-system, exported_namespace: shop, name: web }
            exp_annotations:
              runbook_url: docs/alerts.md#cainjectorcertificatecaexpiring
              summary: A CA that nothing renews is near its end.
              description: Certificate shop/web stops working when a CA above it expires. Its CAExpiring Event names that CA and the date.

  - name: a root that should have signed an hour ago fires, and one in its overlap does not
    interval: 1m
    input_series:
      - series: cainjector_ca_change_due_timestamp_seconds{job="cainjector", namespace="cainjector-system", kind="Certificate", exported_namespace="shop", name="web", waiting_for="targets"}
        values: 0x120
      - series: cainjector_ca_change_due_timestamp_seconds{job="cainjector", namespace="cainjector-system", kind="Service", exported_namespace="shop", name="api", waiting_for="overlap"}
        values: 86400x120
    alert_rule_test:
      - alertname: CainjectorCAChangeStuck
        eval_time: 60m
      - alertname: CainjectorCAChangeStuck
        eval_time: 70m
        exp_alerts:
          - exp_labels:
              {
                severity: warning,
                job: cainjector,
                namespace: cainjector-system,
                kind: Certificate,
                exported_namespace: shop,
                name: web,
              }
            exp_annotations:
              runbook_url: docs/alerts.md#cainjectorcachangestuck
              summary: A new root should have begun to sign.
              description: The new root of Certificate shop/web is 1h 10m 0s late. "cainjector status" says what it waits for.

  - name: a Bundle that stays not synced fires once, across changing reasons, and a synced one stays quiet
    interval: 1m
    input_series:
      - series: cainjector_trust_bundle_synced{job="cainjector", namespace="cainjector-system", pod="a", name="corp", reason="SourceNotFound"}
        values: 0x5 stale
      - series: cainjector_trust_bundle_synced{job="cainjector", namespace="cainjector-system", pod="a", name="corp", reason="TooLarge"}
        values: _x6 0x10
      - series: cainjector_trust_bundle_synced{job="cainjector", namespace="cainjector-system", pod="a", name="fine"}
        values: 1x16
    alert_rule_test:
      - { alertname: CainjectorBundleNotSynced, eval_time: 9m, exp_alerts: [] }
      - alertname: CainjectorBundleNotSynced
        eval_time: 11m
        exp_alerts:
          - exp_labels: { severity: warning, job: cainjector, namespace: cainjector-system, name: corp }
            exp_annotations:
              runbook_url: docs/alerts.md#cainjectorbundlenotsynced
              summary: The copies of a Bundle cannot be kept up to date.
              description: Bundle corp is not synced. "cainjector status bundle -o wide" gives the reason and the fix.

  - name: a request that waits, a webhook that cannot ask, and its certificate near the end
    interval: 1m
    input_series:
      - series: cainjector_certificate_requests_waiting_since_timestamp_seconds{job="cainjector", namespace="cainjector-system", exported_namespace="shop", waiting_for="approval"}
        values: 0x30
      - series: cainjector_certificate_requests_waiting_since_timestamp_seconds{job="cainjector", namespace="cainjector-system", exported_namespace="busy", waiting_for="issuer"}
        values: 0+60x30
      - series: cainjector_admission_reviews_total{job="cainjector", namespace="cainjector-system", webhook="validate", result="error"}
        values: 0x10 1+1x20
      - series: cainjector_admission_reviews_total{job="cainjector", namespace="cainjector-system", webhook="validate", result="denied"}
        values: 0+1x30
      - series: cainjector_admission_certificate_expiration_timestamp_seconds{job="cainjector", namespace="cainjector-system", pod="a"}
        values: 2592600x30
    alert_rule_test:
      - { alertname: CainjectorCertificateRequestWaiting, eval_time: 19m }
      - { alertname: CainjectorAdmissionErrors, eval_time: 19m }
      - { alertname: CainjectorAdmissionCertificateExpiring, eval_time: 19m }
      - alertname: CainjectorCertificateRequestWaiting
        eval_time: 30m
        exp_alerts:
          - exp_labels:
              {
                severity: warning,
                job: cainjector,
                namespace: cainjector-system,
                exported_namespace: shop,
                waiting_for: approval,
              }
            exp_annotations:
              runbook_url: docs/alerts.md#cainjectorcertificaterequestwaiting
              summary: A CertificateRequest has no answer.
              description: A request in shop has waited 30m 0s for its approval. "cainjector check" names it.
      - alertname: CainjectorAdmissionErrors
        eval_time: 30m
        exp_alerts:
          - exp_labels: { severity: warning, job: cainjector, namespace: cainjector-system }
            exp_annotations:
              runbook_url: docs/alerts.md#cainjectoradmissionerrors
              summary: CertificateRequests cannot be approved.
              description: The webhook of cainjector-system/cainjector cannot ask the API server who may approve. Its log says why.
      - alertname: CainjectorAdmissionCertificateExpiring
        eval_time: 30m
        exp_alerts:
          - exp_labels: { severity: warning, job: cainjector, namespace: cainjector-system }
            exp_annotations:
              runbook_url: docs/alerts.md#cainjectoradmissioncertificateexpiring
              summary: The webhook's own certificate was not renewed.
              description: The certificate of cainjector-system/cainjector has 29d 23h 40m 0s left. After that no CertificateRequest can be written. Its log says why.
