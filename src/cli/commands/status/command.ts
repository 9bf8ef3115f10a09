// `status`: each annotated target, and whether it holds its bundle.
import { SECOND, sleep } from '../../../base/clock.ts';
import { formatDuration } from '../../../base/duration.ts';
import { count, messageOf, printable, quote } from '../../../base/text.ts';
import { survey } from '../../../injector/survey.ts';
import { observedStatusOf, unlistedKind } from '../../../diagnose/injection/status.ts';
import { withEvents } from '../../../diagnose/injection/events.ts';
import { keyOf } from '../../../kube/names.ts';
import type { Command, Invocation } from '../../command.ts';
import { type Flags, parseFlags, type Values, withDefaults } from '../../flags/flags.ts';
import { type Help, renderHelp } from '../../output/help.ts';
import {
  withConnection,
  type Connection,
  CONNECTION_AND_SCOPE_FLAGS,
  requireAnAnswer,
  withInjectionConfig,
} from '../../connection.ts';
import { shortName } from '../../flags/selection.ts';
import { itemOf, type Row, SORT_KEYS, sortRows, statusTable } from './output.ts';
import { painter, renderData } from '../../output/terminal.ts';
import { boolean, oneOf, positiveDuration } from '../../flags/values.ts';

const FLAGS = {
  output: {
    type: oneOf(['wide', 'json', 'yaml']),
    short: 'o',
    group: 'General',
    help: 'A table with the subjects and messages, or data for scripts.',
  },
  'not-ready': { type: boolean, default: 'false', group: 'General', help: 'List only the targets that are not ready.' },
  'sort-by': { type: oneOf(SORT_KEYS), default: 'kind', group: 'General', help: 'The order of the list.' },
  'no-headers': { type: boolean, default: 'false', group: 'General', help: "Leave out the table's first line." },
  wait: {
    type: boolean,
    default: 'false',
    group: 'General',
    help: 'Exit 0 once every target is ready, or 1 at --timeout.',
  },
  timeout: { type: positiveDuration, default: '1m', group: 'General', help: 'When to give up.' },
  ...CONNECTION_AND_SCOPE_FLAGS,
} satisfies Flags;

const MIN_PAUSE = SECOND;

function help(program: string): Help {
  return {
    introduction: `
Lists the annotated targets, each with its source, state, reason and CA expiry. It only reads, and
needs no running controller. Give it the controller's scope, target, source and bundle flags.

Usage:
  ${program} status [KIND[/NAME]] [flags]

KIND is vwc, mwc, webhooks (both), crd, apiservice, cm, or a kind's full name.`,
    examples: [
      ['What is not ready, and why', `${program} status --not-ready -o wide`],
      ['Which CA expires first', `${program} status --sort-by=expiry`],
      ['Wait in an install script', `${program} status -l app=shop --wait --timeout=2m`],
    ],
  };
}

async function readRows(inquiry: Connection, { clock }: Invocation): Promise<Row[]> {
  const { client, settings, signal } = inquiry;
  const { statuses, unlisted } = await survey(client, settings, clock, signal);
  const standings = await withEvents(client, statuses.map(observedStatusOf), signal);
  signal.throwIfAborted();
  requireAnAnswer(inquiry, unlisted);
  if (settings.targetName && standings.length + unlisted.length === 0)
    throw new Error(`no annotated target in scope has that kind and the name ${quote(settings.targetName)}.`);
  const unknown = { name: '', sources: [], ready: false, reason: 'NotChecked' as const, certificates: [] };
  return [...standings, ...unlisted.map((each) => ({ ...unknown, ...unlistedKind(each) }))];
}

function labelOf(row: Row): string {
  return `${shortName(row.kind)}/${keyOf(row) || '*'}`;
}

function progressOf(rows: Row[]): string {
  const left = rows.filter(({ ready }) => !ready);
  const names = left.slice(0, 3).map((row) => `${labelOf(row)} (${row.reason})`);
  const more = left.length > names.length ? ` and ${left.length - names.length} more` : '';
  return `${rows.length - left.length} of ${count(rows.length, 'target')} ready; not yet ${names.join(', ')}${more}`;
}

/** Surveys until all are ready or the time is up, and gives the last full answer. It polls: a caller may not watch. */
async function waitForRows(inquiry: Connection, invocation: Invocation): Promise<Row[]> {
  const { clock, stderr } = invocation;
  let last: Row[] | Error | undefined;
  let told = '';
  while (!inquiry.signal.aborted) {
    const startedAt = clock.monotonic();
    const answer = await readRows(inquiry, invocation).catch((error: Error) => error);
    if (inquiry.signal.aborted) break;
    if (Array.isArray(answer) && answer.every(({ ready }) => ready)) return answer;
    last = answer;
    const progress = Array.isArray(answer) ? progressOf(sortRows(answer, 'kind')) : messageOf(answer);
    if (progress !== told) stderr.write(`Waiting: ${printable(progress)}\n`);
    told = progress;
    // On a large cluster, the API server gets at least as much rest as work.
    await sleep(clock, Math.max(MIN_PAUSE, clock.monotonic() - startedAt), inquiry.signal);
  }
  if (Array.isArray(last)) return last;
  throw last ?? (inquiry.signal.reason as Error);
}

async function print(all: Row[], values: Values<typeof FLAGS>, invocation: Invocation): Promise<void> {
  const { stdout, stderr, clock } = invocation;
  const { output } = values;
  const rows = sortRows(values['not-ready'] ? all.filter(({ ready }) => !ready) : all, values['sort-by']);
  if (output === 'json' || output === 'yaml') stdout.write(await renderData({ items: rows.map(itemOf) }, output));
  else if (rows.length === 0)
    stderr.write(all.length === 0 ? 'No annotated targets found.\n' : `${count(all.length, 'target')}, all ready.\n`);
  else {
    const layout = { wide: output === 'wide', headers: !values['no-headers'], now: clock.now() };
    stdout.write(statusTable(rows, layout, painter(invocation)));
    const explained = layout.wide ? [] : rows.filter(({ reason }) => values.wait || reason === 'NotChecked');
    for (const row of explained) if (!row.ready) stderr.write(`${printable(`${labelOf(row)}: ${row.message}`)}\n`);
  }
}

export const run: Command = async (invocation) => {
  const { program, args, stdout, stderr, signal } = invocation;
  const { given, operands } = parseFlags(FLAGS, args);
  if (given.help) {
    stdout.write(renderHelp(help(program), FLAGS));
    return 0;
  }
  const values = withDefaults(FLAGS, await withInjectionConfig(given));
  const read = values.wait ? waitForRows : readRows;
  const rows = await withConnection(values, operands, invocation, (inquiry) =>
    read({ ...inquiry, settings: { ...inquiry.settings, cachedLists: !values.wait } }, invocation),
  );
  await print(rows, values, invocation);
  if (!values.wait || rows.every(({ ready }) => ready)) return 0;
  stderr.write(signal.aborted ? 'Interrupted.\n' : `Not ready after ${formatDuration(values.timeout)}.\n`);
  return 1;
};
