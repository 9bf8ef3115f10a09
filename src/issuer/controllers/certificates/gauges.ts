import type { IssuerKind } from '../../../api/issuer.ts';
import type { Condition } from '../../../api/status.ts';
import { SECOND } from '../../../base/clock.ts';
import type { Metrics, Sample } from '../../../serving/metrics.ts';
import { exportCaChanges } from '../ca-change-gauge.ts';
import type { CertificateIssuer, CertificateReport, IssuerReport } from './certificate-issuer.ts';

const LABELS = ['name', 'namespace', 'issuer_name', 'issuer_kind', 'issuer_group'] as const;
type CertificateLabel = (typeof LABELS)[number];
type ReasonSample = Sample<'namespace' | 'name' | 'reason'>;

function labelsOf({ item: { name, namespace, issuerRef } }: CertificateReport): Record<CertificateLabel, string> {
  return { name, namespace, issuer_name: issuerRef.name, issuer_kind: issuerRef.kind, issuer_group: issuerRef.group };
}

/** One sample for each status that a condition can have. */
function readySamples<L extends string>(labels: Record<L, string>, ready?: Condition): Sample<L | 'condition'>[] {
  return Object.entries({ True: true, False: false, Unknown: undefined }).map(([condition, status]) => [
    { ...labels, condition },
    Number(ready?.status === status),
  ]);
}

/** cert-manager's gauges, and our own. Only the leader has those of a Certificate, unless it is left to cert-manager. */
export function exportCertificateGauges(issuer: CertificateIssuer, metrics: Metrics): void {
  metrics.gauge(
    'certmanager_certificate_ready_status',
    'The Ready condition of a Certificate.',
    [...LABELS, 'condition'],
    () => issuer.reports().flatMap((report) => readySamples(labelsOf(report), report.ready)),
  );
  const issuers = (kind: IssuerKind): IssuerReport[] => issuer.issuerReports().filter(({ item }) => item.kind === kind);
  metrics.gauge(
    'certmanager_issuer_ready_status',
    'The Ready condition of an Issuer.',
    ['name', 'namespace', 'condition'],
    () => issuers('Issuer').flatMap(({ item: { name, namespace }, ready }) => readySamples({ name, namespace }, ready)),
  );
  metrics.gauge(
    'certmanager_clusterissuer_ready_status',
    'The Ready condition of a ClusterIssuer.',
    ['name', 'condition'],
    () => issuers('ClusterIssuer').flatMap(({ item: { name }, ready }) => readySamples({ name }, ready)),
  );
  for (const [name, date, help] of [
    ['expiration', 'notAfter', 'expires'],
    ['not_after', 'notAfter', 'expires'],
    ['not_before', 'notBefore', 'became valid'],
    ['renewal', 'renewal', 'is due to be replaced'],
  ] as const) {
    metrics.gauge(
      `certmanager_certificate_${name}_timestamp_seconds`,
      `When a Certificate's certificate ${help}; 0 if there is none.`,
      [...LABELS],
      () => issuer.reports().map((report) => [labelsOf(report), Math.floor((report[date] ?? 0) / SECOND)]),
    );
  }
  exportCaChanges(metrics, () =>
    issuer
      .reports()
      .flatMap(({ item: { kind, namespace, name }, caWait }) => (caWait ? [{ kind, namespace, name, ...caWait }] : [])),
  );
  const reasons = (of: (report: CertificateReport) => readonly { reason: string }[]): ReasonSample[] =>
    issuer.reports().flatMap((report) => {
      const { namespace, name } = report.item;
      return [...new Set(of(report).map(({ reason }) => reason))].map((reason): ReasonSample => [
        { namespace, name, reason },
        1,
      ]);
    });
  metrics.gauge(
    'cainjector_certificate_problem',
    'A problem of a Certificate; always 1.',
    ['namespace', 'name', 'reason'],
    () => reasons(({ problem }) => (problem ? [problem] : [])),
  );
  metrics.gauge(
    'cainjector_certificate_warning',
    'What to see to about a Certificate that is still issued; always 1.',
    ['namespace', 'name', 'reason'],
    () => reasons(({ warnings = [] }) => warnings),
  );
  metrics.gauge('cainjector_certificate_issuer_paused', 'Why no Certificate is issued; always 1.', ['reason'], () =>
    issuer.pause ? [[{ reason: issuer.pause.reason }, 1]] : [],
  );
  metrics.gauge(
    'cainjector_certificate_overdue',
    'A Certificate that is left to cert-manager, and is past its renewal time or was never issued; always 1.',
    ['namespace', 'name'],
    () => issuer.overdue().map(({ namespace, name }) => [{ namespace, name }, 1]),
  );
}
