import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import type { Clock } from '../../../base/clock.ts';
import type { Log } from '../../../base/log.ts';
import { Injector, type Unlisted } from '../../../injector/injector.ts';
import { exportGauges } from '../../../injector/gauges.ts';
import { reporter } from '../../../injector/report.ts';
import type { Settings } from '../../../injector/settings.ts';
import { Client } from '../../../kube/client/client.ts';
import { hasStatus } from '../../../kube/errors.ts';
import { EventRecorder } from '../../../kube/events.ts';
import { loadRestConfig } from '../../../kube/client/kubeconfig.ts';
import { type Leadership, neverLeader, soleLeader } from '../../../kube/leadership.ts';
import { LeaderElector } from '../../../kube/leader-election.ts';
import { nameOf } from '../../../kube/resource.ts';
import { Reflector } from '../../../kube/watch/reflector.ts';
import { Metrics } from '../../../serving/metrics.ts';
import type { Invocation } from '../../command.ts';
import type { ControllerValues } from '../../flags/controller-flags.ts';
import { dryRunPrinter } from './dry-run.ts';
import { settingsFrom } from '../../flags/injection-flags.ts';

/** The parts of a running controller, wired together. */
export interface Runtime {
  values: ControllerValues;
  settings: Settings;
  clock: Clock;
  log: Log;
  metrics: Metrics;
  client: Client;
  listerWatcher: Reflector;
  events: EventRecorder;
  leadership: Leadership;
  /** Absent without leader election. It campaigns once it is run. */
  election?: LeaderElector;
  /** Aborts when the process ends, after the Lease has been released. */
  alive: AbortSignal;
  /** Starts the watches and the reconciles. */
  startController(): Injector;
}

function electionFor(client: Client, values: ControllerValues, clock: Clock, log: Log): LeaderElector {
  const settings = {
    namespace: values['leader-election-namespace'],
    name: values['leader-election-id'],
    leaseDuration: values['leader-election-lease-duration'],
    renewDeadline: values['leader-election-renew-deadline'],
    retryPeriod: values['leader-election-retry-period'],
  };
  return new LeaderElector(client, settings, `${hostname()}_${randomUUID()}`, clock, log);
}

/** Makes no request yet. */
export async function assemble(
  values: ControllerValues,
  { env, clock, stdout }: Invocation,
  log: Log,
  alive: AbortSignal,
): Promise<Runtime> {
  const access = await loadRestConfig(values, env);
  const settings = { ...settingsFrom(values, access), cachedLists: !values.once };
  const metrics = new Metrics();
  for (const { kind } of settings.kinds) metrics.declareKind(kind);
  const client = await Client.open(access, {
    clock,
    log,
    stop: alive,
    fieldManager: settings.fieldManager,
    answered: (method, status) => metrics.requests.inc({ code: status ?? '<error>', method, host: access.server.host }),
  });
  const listerWatcher = new Reflector(client, {
    clock,
    log,
    restarted: (resource, cause) => metrics.watchRestarts.inc({ resource, cause }),
    counted: (resource, change) => metrics.watches.inc({ resource }, change),
  });

  const election =
    values['leader-elect'] && !values.once && !values['dry-run'] ? electionFor(client, values, clock, log) : undefined;
  if (election) {
    metrics.gauge('leader_election_master_status', 'Whether this replica holds the Lease.', ['name'], () => [
      [{ name: values['leader-election-id'] }, election.term() ? 1 : 0],
    ]);
  }
  const leadership = election ?? (values['dry-run'] ? neverLeader : soleLeader(alive));

  let controller: Injector | undefined;
  const events = new EventRecorder(client, { clock, log, leadership, busy: () => controller?.busy ?? false });
  const observer = {
    ...reporter({ clock, log, metrics, events, leadership }),
    ...(values['dry-run'] ? dryRunPrinter((text) => stdout.write(text)) : {}),
  };
  const startController = (): Injector => {
    controller = new Injector({ client, listerWatcher, clock, settings, leadership, observer }, alive);
    exportGauges(controller, metrics);
    return controller;
  };
  return {
    values,
    settings,
    clock,
    log,
    metrics,
    client,
    listerWatcher,
    events,
    leadership,
    election,
    alive,
    startController,
  };
}

export function describeUnlisted({ resource, error }: Unlisted): string {
  if (!error) return `${nameOf(resource)} have not been listed yet`;
  const fix = hasStatus(error, 403) ? ' Grant get, list, watch and patch on them, or switch the kind off.' : '';
  return `${nameOf(resource)} cannot be listed: ${error.message}.${fix}`;
}
