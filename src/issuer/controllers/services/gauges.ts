import { SECOND } from '../../../base/clock.ts';
import type { Leadership } from '../../../kube/leadership.ts';
import type { Metrics, Sample } from '../../../serving/metrics.ts';
import { exportCaChanges } from '../ca-change-gauge.ts';
import type { AnnotatedService, ServiceStatus } from './service.ts';

const LABELS = ['namespace', 'service', 'secret'] as const;
type Label = (typeof LABELS)[number];

function labelsOf({ namespace, name, secret }: AnnotatedService): Record<Label, string> {
  return { namespace, service: name, secret };
}

/** Only the leader reads the Secrets, so only the leader has these series. */
export function exportIssuerGauges(
  statuses: () => [AnnotatedService, ServiceStatus][],
  leadership: Leadership,
  metrics: Metrics,
): void {
  const current = (): [AnnotatedService, ServiceStatus][] => (leadership.term() ? statuses() : []);
  metrics.gauge(
    'cainjector_issuer_ready',
    "Whether a Service's certificate is in place and has no problem.",
    [...LABELS, 'reason'],
    () =>
      current().map(([service, { problem }]) => [{ ...labelsOf(service), reason: problem?.reason ?? '' }, +!problem]),
  );
  exportCaChanges(metrics, () =>
    current().flatMap(([{ namespace, name }, { wait }]) =>
      wait ? [{ kind: 'Service', namespace, name, ...wait }] : [],
    ),
  );
  for (const [date, help] of [
    ['expiry', "When a Service's certificate expires."],
    ['renewal', "When a Service's certificate is due to be replaced."],
  ] as const) {
    metrics.gauge(`cainjector_issuer_certificate_${date}_timestamp_seconds`, help, [...LABELS], () =>
      current().flatMap(([service, status]): Sample<Label>[] => {
        const time = status[date];
        return time === undefined ? [] : [[labelsOf(service), Math.floor(time / SECOND)]];
      }),
    );
  }
}
