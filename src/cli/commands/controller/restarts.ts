// Restarts of the workloads that do not load their certificates. It is loaded only with --enable-restarts.
import { silentLog } from '../../../base/log.ts';
import { printable } from '../../../base/text.ts';
import { Monitor } from '../../../diagnose/monitor/monitor.ts';
import { apiServerClock } from '../../../issuer/api-server-clock.ts';
import { Restarter } from '../../../restarts/restarter.ts';
import { WORKLOAD_KINDS } from '../../../workloads/workload.ts';
import type { StartFeature } from './wiring.ts';

export const start: StartFeature = (runtime) => {
  const { values, settings, client, listerWatcher, manager, metrics } = runtime;
  const restarts = metrics.counter('cainjector_restarts_total', 'Workloads that were restarted.', ['kind', 'cause']);
  for (const kind of WORKLOAD_KINDS)
    for (const cause of ['StaleServer', 'SecretChanged']) restarts.inc({ kind, cause }, 0);
  const printed = new Map<string, string[]>();
  return new Restarter(manager, {
    client,
    listerWatcher,
    clock: apiServerClock(runtime.clock, client, silentLog),
    scope: settings.scope,
    monitor: manager.component(Monitor),
    interval: values['monitor-interval'],
    delay: values['restart-delay'],
    restarted: ({ kind }, cause) => restarts.inc({ kind, cause }),
    preview(about, lines) {
      for (const line of lines) if (!printed.get(about)?.includes(line)) runtime.print(`${printable(line)}\n`);
      if (lines.length > 0) printed.set(about, lines);
      else printed.delete(about);
    },
  });
};
