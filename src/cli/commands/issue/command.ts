// `cainjector issue`.
import { resolve } from 'node:path';
import { childController, sharedController } from '../../../base/abort.ts';
import { ROTATION } from '../../../base/annotations.ts';
import { type Clock, SECOND } from '../../../base/clock.ts';
import { formatDuration } from '../../../base/duration.ts';
import type { Log } from '../../../base/log.ts';
import { printable, timestamp } from '../../../base/text.ts';
import { apiServerClock } from '../../../issuer/api-server-clock.ts';
import { NamedTargets } from '../../../issuer/controllers/named-targets.ts';
import type { Idle } from '../../../issuer/dedicated-ca/schedule.ts';
import type { CaState } from '../../../issuer/dedicated-ca/state.ts';
import { clockWarning, Rotator, type RotatorSettings } from '../../../issuer/dedicated-ca/rotator.ts';
import { serviceHosts } from '../../../issuer/controllers/services/service.ts';
import { DirectoryStore, directoryStores } from '../../../issuer/stores/directory-store.ts';
import { COMMAND } from '../../../issuer/stores/format.ts';
import { type ClusterAccess, secretStores } from '../../../issuer/stores/secret-store.ts';
import { Client } from '../../../kube/client/client.ts';
import { loadRestConfig } from '../../../kube/client/kubeconfig.ts';
import { keyOf } from '../../../kube/names.ts';
import { Reflector } from '../../../kube/watch/reflector.ts';
import { Manager } from '../../../runtime/manager.ts';
import { createLog } from '../../../serving/log.ts';
import type { Command, Invocation } from '../../command.ts';
import { parseFlags, refuseOperands, UsageError } from '../../flags/flags.ts';
import { renderHelp } from '../../output/help.ts';
import { IssueController } from './controller.ts';
import { ISSUE_FLAGS, issueHelp, issueValues, type IssueValues, NO_NAMES } from './flags.ts';

async function connect(
  values: IssueValues,
  invocation: Invocation,
  { clock, log, signal }: Manager,
): Promise<ClusterAccess> {
  const config = await loadRestConfig(values, invocation.env, { signal: invocation.signal });
  const client = await Client.open(config, { clock, log, stop: signal, fieldManager: 'cainjector' });
  return { client, listerWatcher: new Reflector(client, { clock, log }) };
}

function storesFor(
  { secret, dir = '' }: IssueValues,
  cluster: ClusterAccess | undefined,
  clock: Clock,
): Pick<RotatorSettings, 'leaf' | 'ca' | 'copy'> {
  if (!secret || !cluster) return directoryStores(resolve(dir), COMMAND, clock);
  const owner = `Secret/${keyOf(secret)}`;
  return {
    ...secretStores(cluster, secret),
    copy: dir ? { store: new DirectoryStore(resolve(dir), { owner, role: 'leaf' }, clock), owner } : undefined,
  };
}

function policyFor(values: IssueValues, cluster: ClusterAccess | undefined): RotatorSettings['policy'] {
  const given = [...new Set([...values.service.flatMap(serviceHosts), ...values.host])];
  let first: CaState | undefined;
  return (state) => {
    // --rotate-ca retires the CA that signs when the command starts, so it rotates once, and so do racing commands.
    const { authority, serving } = (first ??= state);
    const hosts = given.length > 0 ? given : (serving.leaf?.hosts ?? []);
    if (hosts.length === 0) throw new UsageError(NO_NAMES);
    return {
      hosts,
      duration: values.duration,
      caDuration: values['ca-duration'],
      overlap: values.overlap,
      retire: values['rotate-ca'] && !authority.next ? authority.signer?.sha256 : undefined,
      dropOld: values['drop-old-ca'],
      exactTime: cluster?.client.serverTime() !== undefined,
    };
  };
}

function wholeSeconds(time: number): string {
  return timestamp(Math.floor(time / SECOND) * SECOND);
}

/** Logs what is left for the user to do. */
function advise({ leaf, pending, oldCaLeaves }: Idle, values: IssueValues, now: number, log: Log): void {
  const skew = clockWarning(leaf, now);
  if (skew) log.warn(skew, { reason: 'ClockSkew' });
  if (pending) {
    const when = pending.signsAt > now ? `from ${wholeSeconds(pending.signsAt)}` : 'when its targets hold it';
    const next = `The next CA signs ${when}`;
    if (values['drop-old-ca']) log.warn(`${next}. Until then the old one signs, and stays: run this again afterwards.`);
    else log.info(`${next}${values.watch ? '' : ', once this command runs again or a --watch does'}.`);
  } else if (values['drop-old-ca']) {
    const better = values.secret ? ' "cainjector rotate --drop-old-ca" takes it out of every target.' : '';
    log.info(`A target keeps the old CA in its bundle unless it has the annotation ${ROTATION}: replace.${better}`);
  } else if (oldCaLeaves) {
    log.info(`The old CA leaves ca.crt at ${wholeSeconds(oldCaLeaves)}. Every client must have the new one by then.`);
  }
}

export const run: Command = async (invocation) => {
  const { program, args, stdout, stderr, signal } = invocation;
  const { given, operands } = parseFlags(ISSUE_FLAGS, args);
  refuseOperands(operands);
  if (given.help) {
    stdout.write(renderHelp(issueHelp(program), ISSUE_FLAGS));
    return 0;
  }
  const values = issueValues(given);
  const format = { format: values['logging-format'], verbosity: values.v };
  const log = createLog(format, invocation.clock, (line) => stderr.write(line));
  const running = sharedController();
  const manager = new Manager({ clock: invocation.clock, log, signal: running.signal });
  try {
    const trustedBy = values['trusted-by'];
    const cluster = values.secret || trustedBy.length > 0 ? await connect(values, invocation, manager) : undefined;
    const clock = cluster ? apiServerClock(manager.clock, cluster.client, log) : manager.clock;
    const targets = cluster && trustedBy.length > 0 ? new NamedTargets(cluster, trustedBy) : undefined;
    const stores = storesFor(values, cluster, manager.clock);
    const rotator = new Rotator({
      ...stores,
      owner: COMMAND,
      policy: policyFor(values, cluster),
      targets: targets && ((attempt) => targets.view(attempt)),
      clock,
      report: ({ type, reason, message }) => log[type === 'Warning' ? 'warn' : 'info'](message, { reason }),
    });
    const controller = new IssueController(manager, rotator, clock);

    const waiting = childController(signal);
    const cancelTimeout = clock.after(values.timeout, () => waiting.abort());
    // A single run also waits the few seconds until a proven CA signs, since nothing would carry on after it.
    const done = (): boolean => controller.idle !== undefined && (values.watch || !controller.idle.pending?.imminent);
    await manager.until(() => done() || controller.fatal !== undefined, waiting.signal);
    cancelTimeout();
    const { idle, fatal, lastError } = controller;
    if (fatal) throw fatal;
    if (!idle && !signal.aborted)
      throw new Error(`the certificate is not in place after ${formatDuration(values.timeout)}: ${lastError}`);
    if (!idle && values.watch) return 0;
    if (!idle) throw new Error('stopped before the certificate was in place');

    advise(idle, values, clock.now(), log);
    const summary =
      `${stores.leaf.name} holds a certificate for ${idle.leaf.hosts.join(', ')}. ` +
      `It is due for renewal at ${wholeSeconds(idle.renewal)}, and expires at ${timestamp(idle.leaf.notAfter)}.`;
    stdout.write(`${printable(summary)}\n`);
    if (values.watch) {
      controller.watch(targets);
      await manager.run(signal);
    }
    return 0;
  } finally {
    running.abort();
  }
};
