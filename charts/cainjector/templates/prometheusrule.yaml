{{- if .Values.prometheusRule.enabled }}
{{- /* The labels that the ServiceMonitor gives this release's series. A target's own namespace becomes exported_namespace. */}}
{{- $own := printf "job=%q, namespace=%q" (include "cainjector.fullname" .) .Release.Namespace }}
{{- /* Every replica reports every target, so each alert aggregates to these labels. */}}
{{- $byTarget := "by (job, namespace, kind, exported_namespace, name)" }}
{{- $byService := "by (job, namespace, exported_namespace, service, exported_service, secret)" }}
{{- $target := "{{ $labels.kind }} {{ with $labels.exported_namespace }}{{ . }}/{{ end }}{{ $labels.name }}" }}
{{- $service := "Service {{ $labels.exported_namespace }}/{{ or $labels.exported_service $labels.service }}" }}
{{- $byCertificate := "by (job, namespace, exported_namespace, name)" }}
{{- $certificate := "Certificate {{ $labels.exported_namespace }}/{{ $labels.name }}" }}
{{- $byObject := "by (job, namespace, kind, name)" }}
{{- $object := "{{ $labels.kind }} {{ $labels.name }}" }}
{{- $left := "{{ $value | humanizeDuration }}" }}
{{- $certificates := include "cainjector.certificateIssuer" . | fromJson }}
{{- $monitor := include "cainjector.monitor" . | fromJson }}
{{- /* A published chart names its repository as its home. A chart from a clone has no address to give. */}}
{{- $runbook := "docs/alerts.md" }}
{{- with .Chart.Home }}{{ $runbook = printf "%s/blob/v%s/%s" . $.Chart.AppVersion $runbook }}{{ end }}
{{- $runbook = .Values.prometheusRule.runbookUrl | default $runbook }}
{{- $warning := merge (dict) .Values.prometheusRule.alertLabels (dict "severity" "warning") | toYaml }}
{{- $critical := merge (dict) .Values.prometheusRule.alertLabels (dict "severity" "critical") | toYaml }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{- include "cainjector.metadata" (dict "root" . "labels" .Values.prometheusRule.labels) | nindent 2 }}
spec:
  groups:
    - name: cainjector
      rules:
        {{- /* Without the reason among the labels, a target that goes from one problem to another keeps its clock. */}}
        - alert: CainjectorTargetNotReady
          expr: |-
            min {{ $byTarget }} (cainjector_target_ready{ {{- $own -}} }) == 0
            unless
            min {{ $byTarget }} (min_over_time(cainjector_target_ready{ {{- $own }}, reason="Contested"}[5m]))
          for: 10m
          labels: {{- $warning | nindent 12 }}
          annotations:
            summary: A CA bundle cannot be kept up to date.
            description: '{{ $target }} is not ready. Its Events and "cainjector status --not-ready" give the reason and the fix.'
            runbook_url: {{ print $runbook "#cainjectortargetnotready" | quote }}
        {{- /* In a fight the target is ready after each of our writes; the window bridges those moments. */}}
        - alert: CainjectorTargetContested
          expr: |-
            min {{ $byTarget }} (min_over_time(cainjector_target_ready{ {{- $own }}, reason="Contested"}[5m])) == 0
          for: 10m
          labels: {{- $warning | nindent 12 }}
          annotations:
            summary: Another writer keeps undoing a CA bundle.
            description: '{{ $target }} has a second writer. Its Contested Event names the field manager to stop.'
            runbook_url: {{ print $runbook "#cainjectortargetcontested" | quote }}
        - alert: CainjectorCAExpiresSoon
          expr: |-
            min {{ $byTarget }} (cainjector_target_ca_expiry_timestamp_seconds{ {{- $own -}} }) - time() < {{ .Values.prometheusRule.caExpiryDays }} * 86400
          for: 15m
          labels: {{- $warning | nindent 12 }}
          annotations:
            summary: A CA is about to expire and has no successor.
            description: 'The last CA in the source of {{ $target }} has {{ $left }} left. Renew it.'
            runbook_url: {{ print $runbook "#cainjectorcaexpiressoon" | quote }}
        {{- /* Without an election, any process that answers is the one that writes. */}}
        {{- $leading := printf "%s{%s}" (.Values.leaderElection.enabled | ternary "leader_election_master_status" "cainjector_build_info") $own }}
        - alert: CainjectorNoLeader
          expr: |-
            max by (job, namespace) ({{ $leading }}) == 0
            or
            absent({{ $leading }})
          for: 5m
          labels: {{- $critical | nindent 12 }}
          annotations:
            summary: No replica is injecting CA bundles.
            description: 'No replica of {{ "{{ $labels.namespace }}/{{ $labels.job }}" }} leads, or none is scraped. Look at its Pods and their /readyz.'
            runbook_url: {{ print $runbook "#cainjectornoleader" | quote }}
        {{- if .Values.issuer.enabled }}
        {{- /* Judged by the certificate's own renewal time, so that it fits any lifetime. */}}
        - alert: CainjectorServingCertificateExpiring
          expr: |-
            max {{ $byService }} (cainjector_issuer_certificate_expiry_timestamp_seconds{ {{- $own -}} }) - time()
            and
            max {{ $byService }} (cainjector_issuer_certificate_renewal_timestamp_seconds{ {{- $own -}} }) < time()
          for: 15m
          labels: {{- $critical | nindent 12 }}
          annotations:
            summary: A serving certificate was not renewed on time.
            description: 'The certificate of {{ $service }} is overdue and has {{ $left }} left. The Events of the Service say why.'
            runbook_url: {{ print $runbook "#cainjectorservingcertificateexpiring" | quote }}
        - alert: CainjectorIssuerNotReady
          expr: |-
            min {{ $byService }} (cainjector_issuer_ready{ {{- $own }}, reason!="AwaitingTrust"}) == 0
          for: 10m
          labels: {{- $warning | nindent 12 }}
          annotations:
            summary: A serving certificate cannot be issued.
            description: 'The Secret of {{ $service }} cannot be kept up to date. The Events of the Service say why.'
            runbook_url: {{ print $runbook "#cainjectorissuernotready" | quote }}
        - alert: CainjectorServiceAwaitingTrust
          expr: |-
            min {{ $byService }} (cainjector_issuer_ready{ {{- $own }}, reason="AwaitingTrust"}) == 0
          for: 15m
          labels: {{- $warning | nindent 12 }}
          annotations:
            summary: A new CA is waiting for a target to trust it.
            description: 'Calls still work, but the new CA of {{ $service }} cannot sign yet. Its AwaitingTrust Event names the targets.'
            runbook_url: {{ print $runbook "#cainjectorserviceawaitingtrust" | quote }}
        {{- end }}
        {{- if $certificates.enabled }}
        - alert: CainjectorCertificateNotReady
          expr: |-
            max {{ $byCertificate }} (certmanager_certificate_ready_status{ {{- $own }}, condition="True"}) == 0
            or
            max {{ $byCertificate }} (cainjector_certificate_problem{ {{- $own }}, reason!="AwaitingTrust"}) > 0
          for: 10m
          labels: {{- $warning | nindent 12 }}
          annotations:
            summary: A Certificate cannot be issued.
            description: '{{ $certificate }} cannot be kept up to date. Its Events and its Ready condition say why.'
            runbook_url: {{ print $runbook "#cainjectorcertificatenotready" | quote }}
        - alert: CainjectorCertificateAwaitingTrust
          expr: |-
            max {{ $byCertificate }} (cainjector_certificate_problem{ {{- $own }}, reason="AwaitingTrust"}) > 0
          for: 15m
          labels: {{- $warning | nindent 12 }}
          annotations:
            summary: A new CA is waiting for a target to trust it.
            description: 'Calls still work, but the renewal of {{ $certificate }} is held back. Its AwaitingTrust Event names the targets.'
            runbook_url: {{ print $runbook "#cainjectorcertificateawaitingtrust" | quote }}
        {{- /* While it is paused there are no series for Certificates. Giving way to cert-manager is no fault. */}}
        - alert: CainjectorCertificateIssuerPaused
          expr: |-
            max by (job, namespace) (cainjector_certificate_issuer_paused{ {{- $own }}, reason!~"CertManager.*"}) > 0
          for: 10m
          labels: {{- $warning | nindent 12 }}
          annotations:
            summary: No Certificate is issued or renewed.
            description: '{{ "{{ $labels.namespace }}/{{ $labels.job }}" }} cannot tell whether cert-manager is installed, so it waits. Its log gives the cause.'
            runbook_url: {{ print $runbook "#cainjectorcertificateissuerpaused" | quote }}
        - alert: CainjectorCertificateOverdue
          expr: |-
            max {{ $byCertificate }} (cainjector_certificate_overdue{ {{- $own -}} }) > 0
          for: 15m
          labels: {{- $critical | nindent 12 }}
          annotations:
            summary: A Certificate is left to cert-manager, which does not renew it.
            description: '{{ $certificate }} is overdue. See that the controller of cert-manager runs, or finish uninstalling it. "cainjector status certificate" says why it is left to it.'
            runbook_url: {{ print $runbook "#cainjectorcertificateoverdue" | quote }}
        - alert: CainjectorCertificateCAExpiring
          expr: |-
            max {{ $byCertificate }} (cainjector_certificate_warning{ {{- $own }}, reason="CAExpiring"}) > 0
          for: 15m
          labels: {{- $warning | nindent 12 }}
          annotations:
            summary: A CA that nothing renews is near its end.
            description: '{{ $certificate }} stops working when a CA above it expires. Its CAExpiring Event names that CA and the date.'
            runbook_url: {{ print $runbook "#cainjectorcertificatecaexpiring" | quote }}
        {{- /* Half of the time from renewal to expiry is gone. Both times are 0 until the first issue. */}}
        {{- $expiry := printf "max %s (certmanager_certificate_expiration_timestamp_seconds{%s} > 0)" $byCertificate $own }}
        - alert: CainjectorCertificateNotRenewed
          expr: |-
            {{ $expiry }} - time()
            <
            time() - max {{ $byCertificate }} (certmanager_certificate_renewal_timestamp_seconds{ {{- $own -}} } > 0)
          for: 5m
          labels: {{- $critical | nindent 12 }}
          annotations:
            summary: A Certificate was not renewed on time.
            description: '{{ $certificate }} is overdue and has {{ $left }} left. Its Events say why.'
            runbook_url: {{ print $runbook "#cainjectorcertificatenotrenewed" | quote }}
        {{- end }}
        {{- if or .Values.issuer.enabled $certificates.enabled }}
        - alert: CainjectorCAChangeStuck
          expr: |-
            time() - min {{ $byTarget }} (cainjector_ca_change_due_timestamp_seconds{ {{- $own -}} }) > 3600
          for: 5m
          labels: {{- $warning | nindent 12 }}
          annotations:
            summary: A new root should have begun to sign.
            description: 'The new root of {{ $target }} is {{ $left }} late. "cainjector status" says what it waits for.'
            runbook_url: {{ print $runbook "#cainjectorcachangestuck" | quote }}
        {{- end }}
        {{- if (include "cainjector.bundles" . | fromJson).enabled }}
        - alert: CainjectorBundleNotSynced
          expr: min by (job, namespace, name) (cainjector_trust_bundle_synced{ {{- $own -}} }) == 0
          for: 10m
          labels: {{- $warning | nindent 12 }}
          annotations:
            summary: The copies of a Bundle cannot be kept up to date.
            description: 'Bundle {{ "{{ $labels.name }}" }} is not synced. "cainjector status bundle -o wide" gives the reason and the fix.'
            runbook_url: {{ print $runbook "#cainjectorbundlenotsynced" | quote }}
        {{- end }}
        {{- if (include "cainjector.certificateRequests" . | fromJson).enabled }}
        - alert: CainjectorCertificateRequestWaiting
          expr: |-
            time() - min by (job, namespace, exported_namespace, waiting_for) (cainjector_certificate_requests_waiting_since_timestamp_seconds{ {{- $own -}} }) > 900
          for: 5m
          labels: {{- $warning | nindent 12 }}
          annotations:
            summary: A CertificateRequest has no answer.
            description: '{{ "A request in {{ $labels.exported_namespace }} has waited {{ $value | humanizeDuration }} for its {{ $labels.waiting_for }}" }}. "cainjector check" names it.'
            runbook_url: {{ print $runbook "#cainjectorcertificaterequestwaiting" | quote }}
        - alert: CainjectorAdmissionErrors
          expr: |-
            sum by (job, namespace) (rate(cainjector_admission_reviews_total{ {{- $own }}, result="error"}[5m])) > 0
          for: 10m
          labels: {{- $warning | nindent 12 }}
          annotations:
            summary: CertificateRequests cannot be approved.
            description: 'The webhook of {{ "{{ $labels.namespace }}/{{ $labels.job }}" }} cannot ask the API server who may approve. Its log says why.'
            runbook_url: {{ print $runbook "#cainjectoradmissionerrors" | quote }}
        - alert: CainjectorAdmissionCertificateExpiring
          expr: |-
            min by (job, namespace) (cainjector_admission_certificate_expiration_timestamp_seconds{ {{- $own -}} }) - time() < 30 * 86400
          for: 15m
          labels: {{- $warning | nindent 12 }}
          annotations:
            summary: The webhook's own certificate was not renewed.
            description: 'The certificate of {{ "{{ $labels.namespace }}/{{ $labels.job }}" }} has {{ $left }} left. After that no CertificateRequest can be written. Its log says why.'
            runbook_url: {{ print $runbook "#cainjectoradmissioncertificateexpiring" | quote }}
        {{- end }}
        {{- if $monitor.enabled }}
        {{- /* Only this alert means that calls fail now. A target that is not ready may well have a bundle that works. */}}
        {{- $failing := printf "max %s (cainjector_servers{%s, state=\"failing\"}) > 0" $byObject $own }}
        - alert: CainjectorWebhookFailing
          expr: |-
            {{ $failing }}
          for: 2m
          labels: {{- $critical | nindent 12 }}
          annotations:
            summary: The API server cannot call a webhook or an aggregated API.
            description: 'Calls for {{ $object }} fail. Its Events and "cainjector check" give the cause and the fix.'
            runbook_url: {{ print $runbook "#cainjectorwebhookfailing" | quote }}
        - alert: CainjectorWebhookAtRisk
          expr: |-
            max {{ $byObject }} (cainjector_finding{ {{- $own }}, severity="error"})
            unless
            {{ $failing }}
            unless
            min {{ $byObject }} (cainjector_target_ready{ {{- $own -}} }) == 0
          for: 15m
          labels: {{- $warning | nindent 12 }}
          annotations:
            summary: A webhook or an aggregated API has a fault that will make its calls fail.
            description: '{{ $object }} has an error. Its Events and "cainjector check" give the cause and the fix.'
            runbook_url: {{ print $runbook "#cainjectorwebhookatrisk" | quote }}
        {{- /* The last tenth of its lifetime, so that the rule fits any lifetime, but no more than caExpiryDays. */}}
        {{- range list
          (dict "alert" "ServedCertificate" "metric" "served_certificate" "what" "A served certificate" "subject" "A certificate served for" "fix" "Renew it, and see that every Pod loads the new one.")
          (dict "alert" "Bundle" "metric" "bundle" "what" "The last CA of a bundle" "subject" "The last CA in the bundle of" "fix" "Add its successor.") }}
        - alert: Cainjector{{ .alert }}ExpiresSoon
          expr: |-
            min {{ $byObject }} (
              cainjector_{{ .metric }}_expiry_timestamp_seconds{ {{- $own -}} } - time()
              <
              clamp_max(cainjector_{{ .metric }}_lifetime_seconds{ {{- $own -}} } / 10, {{ $.Values.prometheusRule.caExpiryDays }} * 86400)
            )
          for: 2m
          labels: {{- $warning | nindent 12 }}
          annotations:
            summary: {{ .what }} is near its end.
            description: '{{ .subject }} {{ $object }} has {{ $left }} left. {{ .fix }}'
            runbook_url: {{ print $runbook "#cainjector" (lower .alert) "expiressoon" | quote }}
        {{- end }}
        {{- /* With no leader at all, CainjectorNoLeader fires instead. A new leader has no series until its first run. */}}
        - alert: CainjectorMonitorStopped
          expr: |-
            max by (job, namespace) ({{ $leading }}) == 1
            unless
            time() - max by (job, namespace) (cainjector_monitor_last_run_timestamp_seconds{ {{- $own -}} }) < {{ mul 3 $monitor.intervalSeconds }}
          for: {{ add 240 $monitor.intervalSeconds }}s
          labels: {{- $warning | nindent 12 }}
          annotations:
            summary: Webhooks are no longer checked.
            description: 'The monitor of {{ "{{ $labels.namespace }}/{{ $labels.job }}" }} has missed three runs, so its other alerts are blind. Look at the log of the leader.'
            runbook_url: {{ print $runbook "#cainjectormonitorstopped" | quote }}
        {{- end }}
        {{- if (include "cainjector.restarts" . | fromJson).enabled }}
        - alert: CainjectorNotRestarted
          expr: |-
            max {{ $byTarget }} (cainjector_finding{ {{- $own }}, code="NotRestarted"})
          for: 15m
          labels: {{- $warning | nindent 12 }}
          annotations:
            summary: Pods have an old certificate, and a restart is unsafe or did not help.
            description: '{{ $target }} has not loaded its certificate. Its NotRestarted Event says why, and what to do.'
            runbook_url: {{ print $runbook "#cainjectornotrestarted" | quote }}
        {{- end }}
{{- end }}
