import type { Metric } from 'prom-client';
import type { IssuerKind } from '../../../api/issuer.ts';
import type { Condition } from '../../../api/status.ts';
import { SECOND } from '../../../base/clock.ts';
import { printable } from '../../../base/text.ts';
import type { Metrics, Sample } from '../../../serving/metrics.ts';
import { exportCaChanges } from '../ca-change-gauge.ts';
import type { CertificateIssuer, CertificateReport, IssuerReport } from './certificate-issuer.ts';

type ReasonSample = Sample<'namespace' | 'name' | 'reason'>;
type SeriesOf = (report: CertificateReport) => { value: number; condition?: string }[];

/**
 * A gauge with series for every Certificate. They are made one at a time, as the registry prints them. A `Gauge` would
 * keep them all from one scrape to the next, which takes more memory than the Certificates do.
 */
function gaugeOfEach(
  issuer: CertificateIssuer,
  metrics: Metrics,
  name: string,
  help: string,
  seriesOf: SeriesOf,
): void {
  function* values(): Generator<{ labels: Record<string, string>; value: number }> {
    for (const report of issuer.reports()) {
      const { name, namespace, issuerRef } = report.item;
      const labels = {
        name,
        namespace,
        issuer_name: printable(issuerRef.name),
        issuer_kind: printable(issuerRef.kind),
        issuer_group: printable(issuerRef.group),
      };
      for (const { value, ...more } of seriesOf(report)) yield { labels: { ...labels, ...more }, value };
    }
  }
  const gauge = { name, get: () => ({ name, help, type: 'gauge', values: values() }) };
  metrics.registry.registerMetric(gauge as unknown as Metric);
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
  gaugeOfEach(
    issuer,
    metrics,
    'certmanager_certificate_ready_status',
    'The Ready condition of a Certificate.',
    ({ ready }) => readySamples({}, ready).map(([{ condition }, value]) => ({ condition, value })),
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
    gaugeOfEach(
      issuer,
      metrics,
      `certmanager_certificate_${name}_timestamp_seconds`,
      `When a Certificate's certificate ${help}; 0 if there is none.`,
      (report) => [{ value: Math.floor((report[date] ?? 0) / SECOND) }],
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
    'A Certificate that is left to cert-manager, and is past its renewal time or has no Secret; always 1.',
    ['namespace', 'name'],
    () => issuer.overdue().map(({ namespace, name }) => [{ namespace, name }, 1]),
  );
}
