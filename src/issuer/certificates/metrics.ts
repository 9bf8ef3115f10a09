import { SECOND } from '../../base/clock.ts';
import type { Metrics, Sample } from '../../serving/metrics.ts';
import type { CertificateIssuer, Report } from './certificate-issuer.ts';

const LABELS = ['name', 'namespace', 'issuer_name', 'issuer_kind', 'issuer_group'] as const;
type Label = (typeof LABELS)[number];

function labelsOf({ item: { name, namespace, issuerRef } }: Report): Record<Label, string> {
  return { name, namespace, issuer_name: issuerRef.name, issuer_kind: issuerRef.kind, issuer_group: issuerRef.group };
}

/** cert-manager's gauges, and two of our own. Only the leader has them, and only while cert-manager does not run. */
export function exportCertificateGauges(issuer: CertificateIssuer, metrics: Metrics): void {
  metrics.gauge(
    'certmanager_certificate_ready_status',
    'The Ready condition of a Certificate.',
    [...LABELS, 'condition'],
    () =>
      issuer
        .reports()
        .flatMap((report) =>
          Object.entries({ True: true, False: false, Unknown: undefined }).map(
            ([condition, status]): Sample<Label | 'condition'> => [
              { ...labelsOf(report), condition },
              Number(report.ready?.status === status),
            ],
          ),
        ),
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
  metrics.gauge(
    'cainjector_certificate_problem',
    'A problem of a Certificate; always 1.',
    ['namespace', 'name', 'reason'],
    () =>
      issuer
        .reports()
        .flatMap(({ item: { namespace, name }, problem }): Sample<'namespace' | 'name' | 'reason'>[] =>
          problem ? [[{ namespace, name, reason: problem.reason }, 1]] : [],
        ),
  );
  metrics.gauge('cainjector_certificate_issuer_paused', 'Why no Certificate is issued; always 1.', ['reason'], () =>
    issuer.pause ? [[{ reason: issuer.pause.reason }, 1]] : [],
  );
}
