# Made from charts/cainjector by scripts/render-config.mjs. Change the chart, not this file.
groups:
  - name: cainjector
    rules:
      - alert: CainjectorTargetNotReady
        expr: |-
          min by (job, namespace, kind, exported_namespace, name) (cainjector_target_ready{job="cainjector", namespace="cainjector-system"}) == 0
          unless
          min by (job, namespace, kind, exported_namespace, name) (min_over_time(cainjector_target_ready{job="cainjector", namespace="cainjector-system", reason="Contested"}[5m]))
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: A CA bundle cannot be kept up to date.
          description: '{{ $labels.kind }} {{ with $labels.exported_namespace }}{{ . }}/{{ end }}{{ $labels.name }} is not ready. Its Events and "cainjector status --not-ready" give the reason and the fix.'
          runbook_url: docs/alerts.md#cainjectortargetnotready
      - alert: CainjectorTargetContested
        expr: min by (job, namespace, kind, exported_namespace, name) (min_over_time(cainjector_target_ready{job="cainjector", namespace="cainjector-system", reason="Contested"}[5m])) == 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: Another writer keeps undoing a CA bundle.
          description: '{{ $labels.kind }} {{ with $labels.exported_namespace }}{{ . }}/{{ end }}{{ $labels.name }} has a second writer. Its Contested Event names the field manager to stop.'
          runbook_url: docs/alerts.md#cainjectortargetcontested
      - alert: CainjectorCAExpiresSoon
        expr: min by (job, namespace, kind, exported_namespace, name) (cainjector_target_ca_expiry_timestamp_seconds{job="cainjector", namespace="cainjector-system"}) - time() < 14 * 86400
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: A CA is about to expire and has no successor.
          description: The last CA in the source of {{ $labels.kind }} {{ with $labels.exported_namespace }}{{ . }}/{{ end }}{{ $labels.name }} has {{ $value | humanizeDuration }} left. Renew it.
          runbook_url: docs/alerts.md#cainjectorcaexpiressoon
      - alert: CainjectorNoLeader
        expr: |-
          max by (job, namespace) (leader_election_master_status{job="cainjector", namespace="cainjector-system"}) == 0
          or
          absent(leader_election_master_status{job="cainjector", namespace="cainjector-system"})
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: No replica is injecting CA bundles.
          description: No replica of {{ $labels.namespace }}/{{ $labels.job }} leads, or none is scraped. Look at its Pods and their /readyz.
          runbook_url: docs/alerts.md#cainjectornoleader
      - alert: CainjectorServingCertificateExpiring
        expr: |-
          max by (job, namespace, exported_namespace, service, exported_service, secret) (cainjector_issuer_certificate_expiry_timestamp_seconds{job="cainjector", namespace="cainjector-system"}) - time()
          and
          max by (job, namespace, exported_namespace, service, exported_service, secret) (cainjector_issuer_certificate_renewal_timestamp_seconds{job="cainjector", namespace="cainjector-system"}) < time()
        for: 15m
        labels:
          severity: critical
        annotations:
          summary: A serving certificate was not renewed on time.
          description: The certificate of Service {{ $labels.exported_namespace }}/{{ or $labels.exported_service $labels.service }} is overdue and has {{ $value | humanizeDuration }} left. The Events of the Service say why.
          runbook_url: docs/alerts.md#cainjectorservingcertificateexpiring
      - alert: CainjectorIssuerNotReady
        expr: min by (job, namespace, exported_namespace, service, exported_service, secret) (cainjector_issuer_ready{job="cainjector", namespace="cainjector-system", reason!="AwaitingTrust"}) == 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: A serving certificate cannot be issued.
          description: The Secret of Service {{ $labels.exported_namespace }}/{{ or $labels.exported_service $labels.service }} cannot be kept up to date. The Events of the Service say why.
          runbook_url: docs/alerts.md#cainjectorissuernotready
      - alert: CainjectorServiceAwaitingTrust
        expr: min by (job, namespace, exported_namespace, service, exported_service, secret) (cainjector_issuer_ready{job="cainjector", namespace="cainjector-system", reason="AwaitingTrust"}) == 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: A new CA is waiting for a target to trust it.
          description: Calls still work, but the new CA of Service {{ $labels.exported_namespace }}/{{ or $labels.exported_service $labels.service }} cannot sign yet. Its AwaitingTrust Event names the targets.
          runbook_url: docs/alerts.md#cainjectorserviceawaitingtrust
      - alert: CainjectorCertificateNotReady
        expr: |-
          max by (job, namespace, exported_namespace, name) (certmanager_certificate_ready_status{job="cainjector", namespace="cainjector-system", condition="True"}) == 0
          or
          max by (job, namespace, exported_namespace, name) (cainjector_certificate_problem{job="cainjector", namespace="cainjector-system", reason!="AwaitingTrust"}) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: A Certificate cannot be issued.
          description: Certificate {{ $labels.exported_namespace }}/{{ $labels.name }} cannot be kept up to date. Its Events and its Ready condition say why.
          runbook_url: docs/alerts.md#cainjectorcertificatenotready
      - alert: CainjectorCertificateAwaitingTrust
        expr: max by (job, namespace, exported_namespace, name) (cainjector_certificate_problem{job="cainjector", namespace="cainjector-system", reason="AwaitingTrust"}) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: A new CA is waiting for a target to trust it.
          description: Calls still work, but the renewal of Certificate {{ $labels.exported_namespace }}/{{ $labels.name }} is held back. Its AwaitingTrust Event names the targets.
          runbook_url: docs/alerts.md#cainjectorcertificateawaitingtrust
      - alert: CainjectorCertificateIssuerPaused
        expr: max by (job, namespace) (cainjector_certificate_issuer_paused{job="cainjector", namespace="cainjector-system", reason!~"CertManager.*"}) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: No Certificate is issued or renewed.
          description: '{{ $labels.namespace }}/{{ $labels.job }} cannot tell whether cert-manager is installed, so it waits. Its log gives the cause.'
          runbook_url: docs/alerts.md#cainjectorcertificateissuerpaused
      - alert: CainjectorCertificateOverdue
        expr: max by (job, namespace, exported_namespace, name) (cainjector_certificate_overdue{job="cainjector", namespace="cainjector-system"}) > 0
        for: 15m
        labels:
          severity: critical
        annotations:
          summary: A Certificate is left to cert-manager, which does not renew it.
          description: Certificate {{ $labels.exported_namespace }}/{{ $labels.name }} is overdue. See that the controller of cert-manager runs, or finish uninstalling it. "cainjector status certificate" says why it is left to it.
          runbook_url: docs/alerts.md#cainjectorcertificateoverdue
      - alert: CainjectorCertificateCAExpiring
        expr: max by (job, namespace, exported_namespace, name) (cainjector_certificate_warning{job="cainjector", namespace="cainjector-system", reason="CAExpiring"}) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: A CA that nothing renews is near its end.
          description: Certificate {{ $labels.exported_namespace }}/{{ $labels.name }} stops working when a CA above it expires. Its CAExpiring Event names that CA and the date.
          runbook_url: docs/alerts.md#cainjectorcertificatecaexpiring
      - alert: CainjectorCertificateNotRenewed
        expr: |-
          max by (job, namespace, exported_namespace, name) (certmanager_certificate_expiration_timestamp_seconds{job="cainjector", namespace="cainjector-system"} > 0) - time()
          <
          time() - max by (job, namespace, exported_namespace, name) (certmanager_certificate_renewal_timestamp_seconds{job="cainjector", namespace="cainjector-system"} > 0)
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: A Certificate was not renewed on time.
          description: Certificate {{ $labels.exported_namespace }}/{{ $labels.name }} is overdue and has {{ $value | humanizeDuration }} left. Its Events say why.
          runbook_url: docs/alerts.md#cainjectorcertificatenotrenewed
      - alert: CainjectorCAChangeStuck
        expr: time() - min by (job, namespace, kind, exported_namespace, name) (cainjector_ca_change_due_timestamp_seconds{job="cainjector", namespace="cainjector-system"}) > 3600
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: A new root should have begun to sign.
          description: The new root of {{ $labels.kind }} {{ with $labels.exported_namespace }}{{ . }}/{{ end }}{{ $labels.name }} is {{ $value | humanizeDuration }} late. "cainjector status" says what it waits for.
          runbook_url: docs/alerts.md#cainjectorcachangestuck
      - alert: CainjectorBundleNotSynced
        expr: min by (job, namespace, name) (cainjector_trust_bundle_synced{job="cainjector", namespace="cainjector-system"}) == 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: The copies of a Bundle cannot be kept up to date.
          description: Bundle {{ $labels.name }} is not synced. "cainjector status bundle -o wide" gives the reason and the fix.
          runbook_url: docs/alerts.md#cainjectorbundlenotsynced
      - alert: CainjectorCertificateRequestWaiting
        expr: time() - min by (job, namespace, exported_namespace, waiting_for) (cainjector_certificate_requests_waiting_since_timestamp_seconds{job="cainjector", namespace="cainjector-system"}) > 900
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: A CertificateRequest has no answer.
          description: A request in {{ $labels.exported_namespace }} has waited {{ $value | humanizeDuration }} for its {{ $labels.waiting_for }}. "cainjector check" names it.
          runbook_url: docs/alerts.md#cainjectorcertificaterequestwaiting
      - alert: CainjectorAdmissionErrors
        expr: sum by (job, namespace) (rate(cainjector_admission_reviews_total{job="cainjector", namespace="cainjector-system", result="error"}[5m])) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: CertificateRequests cannot be approved.
          description: The webhook of {{ $labels.namespace }}/{{ $labels.job }} cannot ask the API server who may approve. Its log says why.
          runbook_url: docs/alerts.md#cainjectoradmissionerrors
      - alert: CainjectorAdmissionCertificateExpiring
        expr: min by (job, namespace) (cainjector_admission_certificate_expiration_timestamp_seconds{job="cainjector", namespace="cainjector-system"}) - time() < 30 * 86400
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: The webhook's own certificate was not renewed.
          description: The certificate of {{ $labels.namespace }}/{{ $labels.job }} has {{ $value | humanizeDuration }} left. After that no CertificateRequest can be written. Its log says why.
          runbook_url: docs/alerts.md#cainjectoradmissioncertificateexpiring
      - alert: CainjectorWebhookFailing
        expr: max by (job, namespace, kind, name) (cainjector_servers{job="cainjector", namespace="cainjector-system", state="failing"}) > 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: The API server cannot call a webhook or an aggregated API.
          description: Calls for {{ $labels.kind }} {{ $labels.name }} fail. Its Events and "cainjector check" give the cause and the fix.
          runbook_url: docs/alerts.md#cainjectorwebhookfailing
      - alert: CainjectorWebhookAtRisk
        expr: |-
          max by (job, namespace, kind, name) (cainjector_finding{job="cainjector", namespace="cainjector-system", severity="error"})
          unless
          max by (job, namespace, kind, name) (cainjector_servers{job="cainjector", namespace="cainjector-system", state="failing"}) > 0
          unless
          min by (job, namespace, kind, name) (cainjector_target_ready{job="cainjector", namespace="cainjector-system"}) == 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: A webhook or an aggregated API has a fault that will make its calls fail.
          description: '{{ $labels.kind }} {{ $labels.name }} has an error. Its Events and "cainjector check" give the cause and the fix.'
          runbook_url: docs/alerts.md#cainjectorwebhookatrisk
      - alert: CainjectorServedCertificateExpiresSoon
        expr: |-
          min by (job, namespace, kind, name) (
            cainjector_served_certificate_expiry_timestamp_seconds{job="cainjector", namespace="cainjector-system"} - time()
            <
            clamp_max(cainjector_served_certificate_lifetime_seconds{job="cainjector", namespace="cainjector-system"} / 10, 14 * 86400)
          )
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: A served certificate is near its end.
          description: A certificate served for {{ $labels.kind }} {{ $labels.name }} has {{ $value | humanizeDuration }} left. Renew it, and see that every Pod loads the new one.
          runbook_url: docs/alerts.md#cainjectorservedcertificateexpiressoon
      - alert: CainjectorBundleExpiresSoon
        expr: |-
          min by (job, namespace, kind, name) (
            cainjector_bundle_expiry_timestamp_seconds{job="cainjector", namespace="cainjector-system"} - time()
            <
            clamp_max(cainjector_bundle_lifetime_seconds{job="cainjector", namespace="cainjector-system"} / 10, 14 * 86400)
          )
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: The last CA of a bundle is near its end.
          description: The last CA in the bundle of {{ $labels.kind }} {{ $labels.name }} has {{ $value | humanizeDuration }} left. Add its successor.
          runbook_url: docs/alerts.md#cainjectorbundleexpiressoon
      - alert: CainjectorMonitorStopped
        expr: |-
          max by (job, namespace) (leader_election_master_status{job="cainjector", namespace="cainjector-system"}) == 1
          unless
          time() - max by (job, namespace) (cainjector_monitor_last_run_timestamp_seconds{job="cainjector", namespace="cainjector-system"}) < 180
        for: 300s
        labels:
          severity: warning
        annotations:
          summary: Webhooks are no longer checked.
          description: The monitor of {{ $labels.namespace }}/{{ $labels.job }} has missed three runs, so its other alerts are blind. Look at the log of the leader.
          runbook_url: docs/alerts.md#cainjectormonitorstopped
      - alert: CainjectorNotRestarted
        expr: max by (job, namespace, kind, exported_namespace, name) (cainjector_finding{job="cainjector", namespace="cainjector-system", code="NotRestarted"})
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Pods have an old certificate, and a restart is unsafe or did not help.
          description: '{{ $labels.kind }} {{ with $labels.exported_namespace }}{{ . }}/{{ end }}{{ $labels.name }} has not loaded its certificate. Its NotRestarted Event says why, and what to do.'
          runbook_url: docs/alerts.md#cainjectornotrestarted
