import { onAbort } from '../../../base/abort.ts';
import { SECOND, sleep } from '../../../base/clock.ts';
import { formatDuration } from '../../../base/duration.ts';
import { count, printable } from '../../../base/text.ts';
import type { Invocation } from '../../command.ts';
import { problemLine } from './dry-run.ts';
import { describeUnlisted, type Runtime } from './wiring.ts';

const EVENT_FLUSH = 5 * SECOND;

/** `--once`: runs until every target is ready or the time is up. A dry run changes nothing, so it does not wait for that. */
export async function runOnce(runtime: Runtime, { signal, stdout, stderr }: Invocation): Promise<number> {
  const { values, clock, events, alive } = runtime;
  const dryRun = values['dry-run'];
  const waiting = new AbortController();
  onAbort(signal, () => waiting.abort());
  clock.after(values.timeout, () => waiting.abort());

  const issuing = values['enable-issuer'] ? await import('./issuer.ts') : undefined;
  const issuer = issuing?.startIssuer(runtime, (text) => stdout.write(text));
  // Certificates come first, so that no target is told that its Secret is missing, or is left with the CA before.
  await issuer?.until(() => issuer.settled, waiting.signal);
  const unissued = (): string[] => (issuing && issuer ? issuing.issuerFailures(issuer) : []);

  const controller = runtime.startController();
  await issuer?.until(() => dryRun || unissued().length === 0, waiting.signal);
  const failures = (): string[] => [
    ...unissued(),
    ...controller.unlisted().map(describeUnlisted),
    ...controller
      .statuses()
      .filter(({ ready, reason, change }) => !ready && !(dryRun && reason === 'Pending' && change))
      .map(problemLine),
  ];
  const finished = await controller.until(
    () => controller.settled && (dryRun || failures().length === 0),
    waiting.signal,
  );
  const statuses = controller.statuses();
  const left = failures();
  await Promise.race([
    Promise.all([controller.drain(), issuer?.drain(), events.flush()]),
    sleep(clock, EVENT_FLUSH, alive),
  ]);

  const total = count(statuses.length, 'target');
  if (dryRun)
    stdout.write(`${statuses.filter(({ change }) => change).length} of ${total} would change. Nothing was written.\n`);
  if (left.length === 0) {
    if (!dryRun)
      stdout.write(`${issuer ? `${count(issuer.statuses().length, 'certificate')} and ` : ''}${total} ready.\n`);
    return 0;
  }
  const when = finished || signal.aborted ? '' : ` after ${formatDuration(values.timeout)}`;
  stderr.write(`Not ready${when}:\n${left.map((line) => `  ${printable(line)}\n`).join('')}`);
  return 1;
}
