import { SECOND } from '../base/clock.ts';
import type { Metrics } from '../serving/metrics.ts';
import type { Injector } from './injector.ts';
import { expiryOf } from './status.ts';

/** The metrics that show the controller's present state. */
export function exportGauges(controller: Injector, metrics: Metrics): void {
  metrics.gauge(
    'cainjector_target_ready',
    'Whether a target holds its bundle and has no problem.',
    ['kind', 'namespace', 'name', 'reason'],
    () =>
      controller
        .statuses()
        .map(({ kind, namespace = '', name, reason, ready }) => [{ kind, namespace, name, reason }, +ready]),
  );
  metrics.gauge(
    'cainjector_target_ca_expiry_timestamp_seconds',
    "The last expiry among the certificates of a target's sources.",
    ['kind', 'namespace', 'name'],
    () =>
      controller.statuses().flatMap((status) => {
        const { kind, namespace = '', name } = status;
        const expiry = expiryOf(status);
        return expiry === undefined ? [] : [[{ kind, namespace, name }, expiry / SECOND]];
      }),
  );
  metrics.gauge('workqueue_depth', 'Keys that wait for a worker.', ['name', 'controller'], () =>
    controller
      .queueDepths()
      .map(({ kind, depth }) => [{ name: kind.toLowerCase(), controller: kind.toLowerCase() }, depth]),
  );
}
