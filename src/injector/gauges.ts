import { SECOND } from '../base/clock.ts';
import type { Metrics } from '../serving/metrics.ts';
import type { Injector } from './injector.ts';
import type { Target } from './targets/target.ts';

function labelsOf({ kind, namespace = '', name }: Target): Record<'kind' | 'namespace' | 'name', string> {
  return { kind: kind.kind, namespace, name };
}

/** The metrics that show each target's present state. */
export function exportGauges(injector: Injector, metrics: Metrics): void {
  metrics.gauge(
    'cainjector_target_ready',
    'Whether a target holds its bundle and has no problem.',
    ['kind', 'namespace', 'name', 'reason'],
    () => injector.conditions().map(([target, { reason, ready }]) => [{ ...labelsOf(target), reason }, +ready]),
  );
  metrics.gauge(
    'cainjector_target_ca_expiry_timestamp_seconds',
    "The last expiry among the certificates of a target's sources.",
    ['kind', 'namespace', 'name'],
    () =>
      injector
        .conditions()
        .flatMap(([target, { expiry }]) => (expiry === undefined ? [] : [[labelsOf(target), expiry / SECOND]])),
  );
}
