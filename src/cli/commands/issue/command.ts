// `cainjector issue`.
import { resolve } from 'node:path';
import { aborted, onAbort, sharedController } from '../../../base/abort.ts';
import { ROTATION } from '../../../base/annotations.ts';
import { backoff } from '../../../base/backoff.ts';
import { type Clock, SECOND, sleep } from '../../../base/clock.ts';
import { formatDuration } from '../../../base/duration.ts';
import type { Log } from '../../../base/log.ts';
import { messageOf, printable } from '../../../base/text.ts';
import { Workqueue, type Outcome } from '../../../runtime/workqueue.ts';
import { formatTime } from '../../../issuer/rotation/change.ts';
import { DirectoryStore, directoryStores } from '../../../issuer/stores/directory-store.ts';
import { COMMAND } from '../../../issuer/stores/format.ts';
import { clockWarning, Rotator, type RotatorSettings, type Rest } from '../../../issuer/rotator.ts';
import { secretStores } from '../../../issuer/stores/secret-store.ts';
import { serviceHosts } from '../../../issuer/services/service.ts';
import type { State } from '../../../issuer/rotation/state.ts';
import { PermanentError } from '../../../issuer/stores/store.ts';
import { Client } from '../../../kube/client/client.ts';
import { loadRestConfig } from '../../../kube/client/kubeconfig.ts';
import { keyOf } from '../../../kube/names.ts';
import { Reflector } from '../../../kube/watch/reflector.ts';
import { createLog } from '../../../serving/log.ts';
import type { Command, Invocation } from '../../command.ts';
import { parseFlags, refuseOperands, UsageError } from '../../flags/flags.ts';
import { renderHelp } from '../../output/help.ts';
import { ISSUE_FLAGS, issueHelp, issueValues, type IssueValues, NO_NAMES } from './flags.ts';

/** A Pod waits for the first certificate, so it is tried for often. */
const MAX_FIRST_WAIT = 5 * SECOND;

async function storesFor(
  values: IssueValues,
  { env, clock }: Invocation,
  log: Log,
  stop: AbortSignal,
): Promise<Pick<RotatorSettings, 'leaf' | 'ca' | 'copy'>> {
  const { secret, dir = '' } = values;
  if (!secret) return directoryStores(resolve(dir), COMMAND, clock);
  const client = await Client.open(await loadRestConfig(values, env), { clock, log, stop, fieldManager: 'cainjector' });
  const owner = `Secret/${keyOf(secret)}`;
  return {
    ...secretStores({ client, listerWatcher: new Reflector(client, { clock, log }) }, secret),
    copy: dir ? { store: new DirectoryStore(resolve(dir), { owner, role: 'leaf' }, clock), owner } : undefined,
  };
}

function policyFor(values: IssueValues): RotatorSettings['policy'] {
  const given = [...new Set([...values.service.flatMap(serviceHosts), ...values.host])];
  let first: State | undefined;
  return (state) => {
    // "Rotate now" is about the CA that signs when the command starts. So it ends, and racing commands rotate once.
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
    };
  };
}

/** Tries until the certificate is in place. Undefined if the signal aborts first. */
async function firstCertificate(
  keeper: Rotator,
  timeout: number,
  { clock, signal }: Invocation,
): Promise<Rest | undefined> {
  const waiting = sharedController();
  onAbort(signal, () => waiting.abort());
  clock.after(timeout, () => waiting.abort());
  let cause = 'the API server did not answer';
  for (let failures = 1; !waiting.signal.aborted; failures++) {
    try {
      return await keeper.ensure(waiting.signal);
    } catch (error) {
      if (error instanceof PermanentError || error instanceof UsageError) throw error;
      if (!waiting.signal.aborted) cause = messageOf(error);
      await sleep(clock, backoff(failures, SECOND / 4, MAX_FIRST_WAIT), waiting.signal);
    }
  }
  if (signal.aborted) return undefined;
  throw new Error(`the certificate is not in place after ${formatDuration(timeout)}: ${cause}`);
}

/** Keeps the certificate through any fault, until the signal aborts. Each problem is told once. */
async function watch(keeper: Rotator, clock: Clock, log: Log, signal: AbortSignal): Promise<void> {
  let complaint: string | undefined;
  const renew = async (): Promise<Outcome> => {
    try {
      const { until } = await keeper.ensure(signal);
      if (complaint) log.info('The certificate is ready again.');
      complaint = undefined;
      return { is: 'again', after: until - clock.now() };
    } catch (error) {
      if (!signal.aborted && messageOf(error) !== complaint) log.warn((complaint = messageOf(error)));
      return { is: 'retry' };
    }
  };
  const queue = new Workqueue({ workers: 1, work: renew }, clock, signal);
  const wake = (): void => queue.add('certificate');
  keeper.follow(wake, signal);
  wake();
  await aborted(signal);
  await queue.stop();
}

export const run: Command = async (invocation) => {
  const { program, args, stdout, stderr, clock, signal } = invocation;
  const { given, operands } = parseFlags(ISSUE_FLAGS, args);
  refuseOperands(operands);
  if (given.help) {
    stdout.write(renderHelp(issueHelp(program), ISSUE_FLAGS));
    return 0;
  }
  const values = issueValues(given);
  const log = createLog({ format: values['logging-format'], verbosity: values.v }, clock, (line) => stderr.write(line));
  const alive = sharedController();
  try {
    const stores = await storesFor(values, invocation, log, alive.signal);
    const keeper = new Rotator({
      ...stores,
      owner: COMMAND,
      policy: policyFor(values),
      clock,
      tell: ({ reason, message }) => log.info(message, { reason }),
    });
    const rest = await firstCertificate(keeper, values.timeout, invocation);
    if (!rest && values.watch) return 0;
    if (!rest) throw new Error('stopped before the certificate was in place');

    const { leaf, renewal, switchAt } = rest;
    const skew = clockWarning(leaf, clock.now());
    if (skew) log.warn(skew, { reason: 'ClockSkew' });
    if (switchAt !== undefined) {
      const next = `The next CA signs from ${formatTime(switchAt)}`;
      if (values['drop-old-ca'])
        log.warn(`${next}. Until then the old one signs, and stays: run this again afterwards.`);
      else log.info(`${next}${values.watch ? '' : ', once this command runs again or a --watch does'}.`);
    }
    if (values['drop-old-ca'] && switchAt === undefined)
      log.info(`A target keeps the old CA in its bundle unless it has the annotation ${ROTATION}: replace.`);
    const summary =
      `${stores.leaf.name} holds a certificate for ${leaf.hosts.join(', ')}. ` +
      `It is due for renewal at ${formatTime(renewal)}, and expires at ${formatTime(leaf.notAfter)}.`;
    stdout.write(`${printable(summary)}\n`);
    if (values.watch) await watch(keeper, clock, log, signal);
    return 0;
  } finally {
    alive.abort();
  }
};
