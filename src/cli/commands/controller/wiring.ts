import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import type { Clock } from '../../../base/clock.ts';
import type { Log } from '../../../base/log.ts';
import { exportGauges } from '../../../injector/gauges.ts';
import { Injector } from '../../../injector/injector.ts';
import { reportingObserver } from '../../../injector/report.ts';
import type { Settings } from '../../../injector/settings.ts';
import { Client } from '../../../kube/client/client.ts';
import { loadRestConfig } from '../../../kube/client/kubeconfig.ts';
import { EventRecorder } from '../../../kube/events.ts';
import { LeaderElector } from '../../../kube/leader-election.ts';
import { Reflector } from '../../../kube/watch/reflector.ts';
import { type Component, Manager } from '../../../runtime/manager.ts';
import { Metrics } from '../../../serving/metrics.ts';
import type { Invocation } from '../../command.ts';
import type { ControllerValues } from '../../flags/controller-flags.ts';
import { settingsFrom } from '../../flags/injection-flags.ts';
import { dryRunPrinter } from './dry-run.ts';

/** What the features of a running controller share. */
export interface Runtime {
  values: ControllerValues;
  settings: Settings;
  clock: Clock;
  log: Log;
  metrics: Metrics;
  client: Client;
  listerWatcher: Reflector;
  /** Its signal aborts when the process ends, after the Lease has been released. */
  manager: Manager;
  /** Writes to standard output, for a dry run. */
  print(text: string): void;
  /** Starts the injector's watches. It reconciles once it is started. */
  createInjector(): Injector;
}

/** What the module of an optional feature exports as `start`. */
export type StartFeature = (runtime: Runtime, injector: Injector) => Component;

/** Whether this process competes for the Lease. */
export function isElected(values: ControllerValues): boolean {
  return values['leader-elect'] && !values.once && !values['dry-run'];
}

function electorFor(client: Client, values: ControllerValues, metrics: Metrics, clock: Clock, log: Log): LeaderElector {
  const settings = {
    namespace: values['leader-election-namespace'],
    name: values['leader-election-id'],
    leaseDuration: values['leader-election-lease-duration'],
    renewDeadline: values['leader-election-renew-deadline'],
    retryPeriod: values['leader-election-retry-period'],
  };
  const elector = new LeaderElector(client, settings, `${hostname()}_${randomUUID()}`, clock, log);
  metrics.gauge('leader_election_master_status', 'Whether this replica holds the Lease.', ['name'], () => [
    [{ name: settings.name }, elector.term() ? 1 : 0],
  ]);
  return elector;
}

/** Makes no request yet. */
export async function assemble(
  values: ControllerValues,
  { env, clock, stdout }: Invocation,
  log: Log,
  signal: AbortSignal,
): Promise<Runtime> {
  const config = await loadRestConfig(values, env, { podFirst: true, signal });
  const settings = { ...settingsFrom(values, config), cachedLists: !values.once };
  const metrics = new Metrics();
  for (const { kind } of settings.kinds) metrics.declareKind(kind);
  const client = await Client.open(config, {
    clock,
    log,
    stop: signal,
    fieldManager: settings.fieldManager,
    answered: (method, status) => metrics.requests.inc({ code: status ?? '<error>', method, host: config.server.host }),
  });
  const listerWatcher = new Reflector(client, {
    clock,
    log,
    restarted: (resource, cause) => metrics.watchRestarts.inc({ resource, cause }),
    counted: (resource, change) => metrics.watches.inc({ resource }, change),
  });

  let injector: Injector | undefined;
  const events: EventRecorder = new EventRecorder(client, {
    clock,
    log,
    term: () => manager.leadership.term(),
    busy: () => injector?.busy ?? false,
  });
  const elector = isElected(values) ? electorFor(client, values, metrics, clock, log) : undefined;
  const manager = new Manager({ clock, log, signal, metrics, events, elector, dryRun: values['dry-run'] });
  const print = (text: string): void => void stdout.write(text);
  const createInjector = (): Injector => {
    const observer = { ...reportingObserver(manager), ...(manager.dryRun ? dryRunPrinter(print) : {}) };
    injector = manager.add(new Injector(manager, { client, listerWatcher, clock, settings, observer }));
    exportGauges(injector, metrics);
    return injector;
  };
  return { values, settings, clock, log, metrics, client, listerWatcher, manager, print, createInjector };
}
