import { SECOND } from '../../../base/clock.ts';
import type { MetricRegistry, Sample } from '../../../serving/registry.ts';
import type { RequestItem } from './items.ts';
import type { RequestSettings } from './request-controller.ts';

type RequestLabel = 'namespace' | 'waiting_for';

export function requestCounter(metrics: MetricRegistry): RequestSettings['count'] {
  const help = 'CertificateRequests that were approved, issued, failed or marked as denied here.';
  const counter = metrics.counter('cainjector_certificate_requests_total', help, ['result']);
  for (const result of ['approved', 'issued', 'failed', 'denied']) counter.inc({ result }, 0);
  return (result) => counter.inc({ result });
}

/** By namespace, since a request is too short-lived for a series of its own. */
export function exportRequestGauges(waiting: () => RequestItem[], metrics: MetricRegistry): void {
  const gauge = (name: string, help: string, add: (sum: number | undefined, item: RequestItem) => number): void =>
    metrics.gauge<RequestLabel>(name, help, ['namespace', 'waiting_for'], () => {
      const samples = new Map<string, Sample<RequestLabel>>();
      for (const item of waiting()) {
        const labels = { namespace: item.namespace, waiting_for: item.phase === 'unapproved' ? 'approval' : 'issuer' };
        const key = Object.values(labels).join();
        samples.set(key, [labels, add(samples.get(key)?.[1], item)]);
      }
      return [...samples.values()];
    });
  gauge('cainjector_certificate_requests_waiting', 'CertificateRequests that have not ended.', (sum = 0) => sum + 1);
  gauge(
    'cainjector_certificate_requests_waiting_since_timestamp_seconds',
    'When the oldest of them was made.',
    (oldest = Infinity, { createdAt }) => Math.min(oldest, createdAt / SECOND),
  );
}
