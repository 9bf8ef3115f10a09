// `cainjector rotate`.
import { onAbort, sharedController } from '../../../base/abort.ts';
import { type Clock, SECOND, sleep } from '../../../base/clock.ts';
import { formatDuration } from '../../../base/duration.ts';
import { silentLog } from '../../../base/log.ts';
import { messageOf, printable } from '../../../base/text.ts';
import { type Dialer, dialerFor } from '../../../diagnose/dial.ts';
import { servedBy } from '../../../diagnose/served.ts';
import { apiServerClock } from '../../../issuer/api-server-clock.ts';
import { PermanentError } from '../../../issuer/stores/store.ts';
import { Client } from '../../../kube/client/client.ts';
import { loadRestConfig } from '../../../kube/client/kubeconfig.ts';
import { listOnce } from '../../../kube/watch/lister-watcher.ts';
import { RotationRestarts } from '../../../rotation/restarts.ts';
import { Rotation } from '../../../rotation/rotation.ts';
import type { RotationStep } from '../../../rotation/steps.ts';
import { findSubject, type Operand } from '../../../rotation/subject.ts';
import type { Command, Invocation } from '../../command.ts';
import { parseFlags, UsageError, withDefaults } from '../../flags/flags.ts';
import { INJECTION_FLAGS, settingsFrom } from '../../flags/injection-flags.ts';
import { renderHelp } from '../../output/help.ts';
import { parseOperand, ROTATE_FLAGS, rotateHelp, type RotateValues } from './flags.ts';
import { Progress } from './progress.ts';

const MIN_PAUSE = SECOND / 2;
const MAX_PAUSE = 10 * SECOND;
/** While Pods are given a kubelet's time. */
const TIMED_PAUSE = 2 * SECOND;
const WITHDRAWAL = 2 * SECOND;

/** Finds what is to be rotated, and throws unless the caller may do all of it. It changes nothing. */
async function prepare(
  operand: Operand,
  values: RotateValues,
  { env, clock: localClock }: Invocation,
  progress: Progress,
  signal: AbortSignal,
  closed: AbortSignal,
): Promise<Rotation> {
  const { force, dial, 'drop-old-ca': dropOld, 'extra-target': extra } = values;
  const targetFlags = { 'extra-target': extra, 'enable-configmaps-injectable': values['enable-configmaps-injectable'] };
  const settings = settingsFrom(withDefaults(INJECTION_FLAGS, dropOld ? targetFlags : {}));
  const config = await loadRestConfig(values, env, { signal });
  const client = await Client.open(config, {
    clock: localClock,
    log: silentLog,
    stop: closed,
    fieldManager: 'cainjector-rotate',
    waitsWhenThrottled: true,
  });
  const cluster = { client, listerWatcher: listOnce(client) };
  const clock = apiServerClock(localClock, client, silentLog);

  const subject = await findSubject(
    { ...cluster, signal },
    operand,
    values.namespace ?? (config.namespace?.trim() || 'default'),
  );
  const dialOptions = { timeout: values['dial-timeout'], clock, signal, env };
  const note = (text: string): void => progress.note(text);
  const dialer = (): Dialer => dialerFor(dial, client, dialOptions);
  const restarts = values.restart
    ? new RotationRestarts({ ...cluster, settings, clock, signal, dialer, delay: values['restart-delay'], note })
    : undefined;
  const rotation = new Rotation({
    ...cluster,
    subject,
    settings,
    force,
    dropOld,
    mayForward: dial !== 'direct',
    leaseNamespace: values['cert-manager-lease-namespace'],
    servedBy: (targets) => servedBy(client, targets, { dial, ...dialOptions }),
    restarts,
    note,
    clock,
    signal,
  });
  await rotation.prepare();
  progress.note(`Replacing the CA of ${subject.what}.`);
  return rotation;
}

/** Takes passes until no more can be done. When the signal aborts first, it gives the error of the last pass, if any. */
async function follow(
  rotation: Rotation,
  progress: Progress,
  clock: Clock,
  signal: AbortSignal,
): Promise<{ end: 'done' | 'stuck' | 'aborted'; error?: string }> {
  let error: string | undefined;
  while (!signal.aborted) {
    const startedAt = clock.monotonic();
    let pause = MIN_PAUSE;
    try {
      const { steps, isLast, isTimed } = await rotation.pass();
      progress.show(steps, rotation.length);
      error = undefined;
      if (isLast && progress.left.length > 0) return { end: 'stuck' };
      if (isLast) {
        await rotation.finish();
        return { end: 'done' };
      }
      if (isTimed) pause = TIMED_PAUSE;
    } catch (thrown) {
      if (thrown instanceof PermanentError) throw thrown;
      if (signal.aborted) break;
      if (messageOf(thrown) !== error) progress.note(`Trying again: ${(error = messageOf(thrown))}`);
    }
    // On a large cluster, the API server gets as much rest as work.
    await sleep(clock, Math.max(pause, Math.min(clock.monotonic() - startedAt, MAX_PAUSE)), signal);
  }
  return { end: 'aborted', error };
}

/** Names everything that each step still waits for. `opening` completes "while waiting for". */
function whatIsLeft(left: readonly RotationStep[], opening: string, error?: string): string[] {
  const [first = { goal: 'the API server', obstacles: [], advice: '' }, ...later] = left;
  const lines = (heading: string, obstacles: readonly string[], advice: string): string[] => [
    heading,
    ...obstacles.map((obstacle) => `  ${obstacle}`),
    ...(advice ? [advice] : []),
  ];
  return [
    ...lines(
      `${opening} while waiting for ${first.goal}:`,
      [...first.obstacles, ...(error ? [error] : [])],
      first.advice,
    ),
    ...later.flatMap(({ goal, obstacles, advice }) => lines(`And for ${goal}:`, obstacles, advice)),
  ];
}

export const run: Command = async (invocation) => {
  const { program, args, stdout, stderr, clock } = invocation;
  const { given, operands } = parseFlags(ROTATE_FLAGS, args);
  if (given.help) {
    stdout.write(renderHelp(rotateHelp(program), ROTATE_FLAGS));
    return 0;
  }
  const values = withDefaults(ROTATE_FLAGS, given);
  const operand = parseOperand(operands);
  if (values.restart && values.force) throw new UsageError('--force waits for no Pod, and --restart has to. Drop one.');
  const [running, connection] = [sharedController(), sharedController()];
  const timeout = `--timeout=${formatDuration(values.timeout)}`;
  onAbort(
    running.signal,
    clock.after(values.timeout, () => running.abort(new Error(`no full answer within ${timeout}.`))),
  );
  onAbort(invocation.signal, () => running.abort(new Error('interrupted.')));
  // The connection outlasts the run by a moment, to take a request back.
  onAbort(running.signal, () =>
    onAbort(
      connection.signal,
      clock.after(WITHDRAWAL, () => connection.abort()),
    ),
  );
  const progress = new Progress(invocation);
  try {
    const rotation = await prepare(operand, values, invocation, progress, running.signal, connection.signal);
    const { end, error } = await follow(rotation, progress, clock, running.signal);
    for (const caveat of rotation.caveats()) progress.note(caveat);
    if (end === 'done') {
      const kept = values['drop-old-ca'] ? '' : ' The old CA stays trusted until it expires; --drop-old-ca ends that.';
      progress.note(
        `${progress.forced ? 'Rotated by force. "cainjector check" shows which calls fail.' : 'Rotated.'}${kept}`,
      );
      return 0;
    }
    progress.erase();
    const withdrawn = await rotation.withdraw(connection.signal).catch(() => false);
    const aborted = invocation.signal.aborted ? 'Interrupted' : `Reached ${timeout}`;
    const lines = [
      ...whatIsLeft(progress.left, end === 'stuck' ? 'All else is done. Stopped' : aborted, error),
      withdrawn
        ? 'Nothing was changed, and the request is taken back.'
        : 'Run the same command again to carry on with this rotation.',
    ];
    stderr.write(lines.map((line) => `${printable(line)}\n`).join(''));
    return 1;
  } finally {
    progress.erase();
    connection.abort();
    running.abort();
  }
};
