// `status`: each annotated target, and whether it holds its bundle.
import { SECOND, sleep } from '../../../base/clock.ts';
import { formatDuration } from '../../../base/duration.ts';
import { count, messageOf, printable, quote } from '../../../base/text.ts';
import { type ClusterContext, servesBundles } from '../../../diagnose/context.ts';
import { withEvents } from '../../../diagnose/injection/events.ts';
import { isAwaited, mayTrust, type Row, type StatusContext } from '../../../diagnose/status/row.ts';
import { targetRows } from '../../../diagnose/status/target-rows.ts';
import { keyOf } from '../../../kube/names.ts';
import type { Command, Invocation } from '../../command.ts';
import { requireAnAnswer, withConnection, withInjectionConfig } from '../../connection.ts';
import { parseFlags, withDefaults } from '../../flags/flags.ts';
import { shortName, splitIssued } from '../../flags/selection.ts';
import { renderHelp } from '../../output/help.ts';
import { painter, renderData } from '../../output/terminal.ts';
import { STATUS_FLAGS, statusHelp, type StatusValues } from './flags.ts';
import { itemOf, sortRows, statusTable } from './output.ts';

const MIN_PAUSE = SECOND;

/** What else holds a CA. The Secrets are of no kind that can be named, so they come only when none is. */
async function holderRows(context: StatusContext, sha256: string, withSecrets: boolean): Promise<Row[]> {
  const { issuedSecretRows, unannotatedRows } = await import('../../../diagnose/status/holder-rows.ts');
  const lists = [unannotatedRows(context, sha256), ...(withSecrets ? [issuedSecretRows(context, sha256)] : [])];
  return (await Promise.all(lists)).flat();
}

async function readRows(
  connection: ClusterContext,
  { issued, bundles, targets, name }: ReturnType<typeof splitIssued>,
  values: StatusValues,
): Promise<Row[]> {
  const context = {
    ...connection,
    selection: { name, labelSelector: values.selector },
    leaseNamespace: values['cert-manager-lease-namespace'],
  };
  const readTargets = async (): Promise<Row[]> => {
    const { rows, unlisted } = await targetRows(context);
    requireAnAnswer(connection, unlisted);
    return rows;
  };
  const { trusts } = values;
  // Whoever asks who trusts a CA, and names no kind, means Bundles too.
  const withBundles = bundles ?? (trusts !== undefined && (await servesBundles(connection)));
  const lists = await Promise.all([
    withBundles ? import('../../../diagnose/bundles.ts').then(({ bundleRows }) => bundleRows(context)) : [],
    targets ? readTargets() : [],
    // It loads the issuer's code, which most runs do not need.
    ...issued.map(async (kind) => (await import('../../../diagnose/status/issued.ts')).issuedRows(kind, context)),
  ]);
  const holders = trusts && targets ? await holderRows(context, trusts, targets.length === 0) : [];
  const own = await withEvents(connection, lists.flat());
  // A kind that cannot be listed is named once.
  const rows = own.concat(
    holders.filter((row) => row.name || !own.some(({ kind, name }) => kind === row.kind && !name)),
  );
  connection.signal.throwIfAborted();
  // An empty answer would pass for a healthy one.
  const unlisted = rows.filter(({ error }) => error);
  if (!targets && unlisted.length === issued.length + Number(withBundles))
    throw new Error(`nothing was checked: ${messageOf(unlisted[0]?.error)}.`);
  if (name && rows.length === 0)
    throw new Error(
      `no ${targets ? 'annotated target' : bundles ? 'object' : 'issued object'} in scope has that kind and the name ${quote(name)}.`,
    );
  return trusts ? rows.filter((row) => mayTrust(row, trusts)) : rows;
}

function labelOf(row: Row): string {
  return `${shortName(row.kind)}/${keyOf(row) || '*'}`;
}

function progressOf(rows: Row[]): string {
  const left = rows.filter(isAwaited);
  const names = left.slice(0, 3).map((row) => `${labelOf(row)} (${row.reason})`);
  const more = left.length > names.length ? ` and ${left.length - names.length} more` : '';
  return `${rows.length - left.length} of ${count(rows.length, nounFor(rows))} ready; not yet ${names.join(', ')}${more}`;
}

function nounFor(rows: Row[]): string {
  return rows.some(({ serving }) => serving) ? 'object' : 'target';
}

/** Reads until all are ready or the time is up, and gives the last full answer. It polls: a caller may not watch. */
async function waitForRows(
  read: () => Promise<Row[]>,
  signal: AbortSignal,
  { clock, stderr }: Invocation,
): Promise<Row[]> {
  let last: Row[] | Error | undefined;
  let printed = '';
  while (!signal.aborted) {
    const startedAt = clock.monotonic();
    const answer = await read().catch((error: Error) => error);
    if (signal.aborted) break;
    if (Array.isArray(answer) && !answer.some(isAwaited)) return answer;
    last = answer;
    const progress = Array.isArray(answer) ? progressOf(sortRows(answer, 'kind')) : messageOf(answer);
    if (progress !== printed) stderr.write(`Waiting: ${printable(progress)}\n`);
    printed = progress;
    // On a large cluster, the API server gets at least as much rest as work.
    await sleep(clock, Math.max(MIN_PAUSE, clock.monotonic() - startedAt), signal);
  }
  if (Array.isArray(last)) return last;
  throw last ?? (signal.reason as Error);
}

/** `what` is the plural of what was looked for. */
async function print(all: Row[], what: string, values: StatusValues, invocation: Invocation): Promise<void> {
  const { stdout, stderr, clock } = invocation;
  const { output } = values;
  const rows = sortRows(values['not-ready'] ? all.filter(({ ready }) => !ready) : all, values['sort-by']);
  if (output === 'json' || output === 'yaml') stdout.write(await renderData({ items: rows.map(itemOf) }, output));
  else if (all.length === 0) stderr.write(`No ${what} ${values.trusts ? 'trust that CA' : 'found'}.\n`);
  else if (rows.length === 0) stderr.write(`${count(all.length, nounFor(all))}, all ready.\n`);
  else {
    const layout = { wide: output === 'wide', headers: !values['no-headers'], now: clock.now() };
    stdout.write(statusTable(rows, layout, painter(invocation)));
    const explained = layout.wide ? [] : rows.filter(({ reason }) => values.wait || reason === 'NotChecked');
    for (const row of explained) if (!row.ready) stderr.write(`${printable(`${labelOf(row)}: ${row.message}`)}\n`);
  }
  if (output === 'json' || output === 'yaml') return;
  for (const message of new Set(all.flatMap(({ standby }) => standby?.message ?? [])))
    stderr.write(`The built-in issuer stands by: ${printable(message)}\n`);
}

export const run: Command = async (invocation) => {
  const { program, args, stdout, stderr, signal } = invocation;
  const { given, operands } = parseFlags(STATUS_FLAGS, args);
  if (given.help) {
    stdout.write(renderHelp(statusHelp(program), STATUS_FLAGS));
    return 0;
  }
  const values = withDefaults(STATUS_FLAGS, await withInjectionConfig(given, ['cert-manager-lease-namespace'], signal));
  const selection = splitIssued(operands);
  const rows = await withConnection(values, selection.targets ?? [], invocation, (connection) => {
    const settings = { ...connection.settings, cachedLists: !values.wait && !values.trusts };
    const read = (): Promise<Row[]> => readRows({ ...connection, settings }, selection, values);
    return values.wait ? waitForRows(read, connection.signal, invocation) : read();
  });
  const targets = values.trusts ? `targets${operands.length > 0 ? '' : ' or issued Secrets'}` : 'annotated targets';
  const others = selection.bundles ? 'objects' : 'issued objects';
  await print(rows, selection.targets ? targets : others, values, invocation);
  if (!values.wait || !rows.some(isAwaited)) return 0;
  stderr.write(signal.aborted ? 'Interrupted.\n' : `Not ready after ${formatDuration(values.timeout)}.\n`);
  return 1;
};
