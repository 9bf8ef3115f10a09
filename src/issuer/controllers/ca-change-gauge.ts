// One gauge for the CAs of Certificates and of annotated Services, whichever of the two issuers run.
import { SECOND } from '../../base/clock.ts';
import type { NamespacedName } from '../../kube/names.ts';
import type { Metrics } from '../../serving/metrics.ts';

/** A new root that is in `ca.crt`, and does not sign yet. */
export interface CaWait {
  waitingFor: 'overlap' | 'targets';
  /** When that wait should be over, or should have been. */
  due: number;
}

type ListWaits = () => (NamespacedName & CaWait & { kind: string })[];

const issuers = new WeakMap<Metrics, ListWaits[]>();

export function exportCaChanges(metrics: Metrics, waiting: ListWaits): void {
  if (issuers.get(metrics)?.push(waiting)) return;
  const all = [waiting];
  issuers.set(metrics, all);
  metrics.gauge(
    'cainjector_ca_change_due_timestamp_seconds',
    'When a new root that is in ca.crt should sign, and what it waits for.',
    ['kind', 'namespace', 'name', 'waiting_for'],
    () =>
      all
        .flatMap((each) => each())
        .map(({ kind, namespace, name, waitingFor, due }) => [
          { kind, namespace, name, waiting_for: waitingFor },
          Math.floor(due / SECOND),
        ]),
  );
}
