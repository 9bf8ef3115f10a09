import { DAY, HOUR, MINUTE, SECOND } from '../../../base/clock.ts';
import { timestamp } from '../../../base/text.ts';
import { expiryOf } from '../../../injector/status.ts';
import type { ObservedStatus } from '../../../diagnose/injection/status.ts';
import { keyOf } from '../../../kube/names.ts';
import { shortName } from '../../flags/selection.ts';
import { type Cell, type Paint, renderTable } from '../../output/terminal.ts';

/** A line of `status`: a target, or with no name a whole kind that could not be listed. */
export type Row = Pick<
  ObservedStatus,
  'kind' | 'namespace' | 'name' | 'sources' | 'ready' | 'reason' | 'message' | 'certificates'
>;

export const SORT_KEYS = ['name', 'kind', 'expiry'] as const;

export function sortRows(rows: readonly Row[], by: (typeof SORT_KEYS)[number]): Row[] {
  const byName = (a: Row, b: Row): number => keyOf(a).localeCompare(keyOf(b), 'en');
  const byKind = (a: Row, b: Row): number => a.kind.localeCompare(b.kind, 'en');
  const expiry = (row: Row): number => expiryOf(row) ?? Number.MAX_SAFE_INTEGER;
  const first = { name: byName, kind: byKind, expiry: (a: Row, b: Row) => expiry(a) - expiry(b) }[by];
  return rows.toSorted((a, b) => first(a, b) || byKind(a, b) || byName(a, b));
}

export function itemOf({ kind, namespace = '', name, sources, ready, reason, message, certificates }: Row): object {
  const shown = certificates.map(({ subject, notAfter, sha256 }) => ({
    subject,
    notAfter: timestamp(notAfter),
    sha256,
  }));
  return { kind, namespace, name, sources, ready, reason, message, certificates: shown };
}

function timeLeft(left: number): string {
  if (left < 0) return 'expired';
  const units = Object.entries({ y: 365 * DAY, d: DAY, h: HOUR, m: MINUTE });
  const [unit, size] = units.find(([, each]) => left >= 2 * each) ?? ['s', SECOND];
  return `${Math.floor(left / size)}${unit}`;
}

function stateOf({ ready, reason }: Row): Cell {
  if (ready) return { text: 'Ready', style: 'green' };
  if (reason === 'NotChecked') return { text: 'Unknown', style: 'yellow' };
  return { text: 'NotReady', style: reason === 'Pending' ? 'yellow' : 'red' };
}

export function statusTable(
  rows: readonly Row[],
  { wide, headers, now }: { wide: boolean; headers: boolean; now: number },
  paint: Paint,
): string {
  const expires = (row: Row): string => {
    const expiry = expiryOf(row);
    return expiry === undefined ? '' : wide ? timestamp(expiry) : timeLeft(expiry - now);
  };
  const subjects = (row: Row): string => row.certificates.map(({ subject }) => subject || '(no subject)').join('; ');
  const columns: Record<string, ((row: Row) => string | Cell) | false> = {
    KIND: ({ kind }) => (wide ? kind : shortName(kind)),
    NAMESPACE: rows.some(({ namespace }) => namespace) && (({ namespace = '' }) => namespace),
    NAME: ({ name }) => name || '*',
    SOURCE: ({ sources }) => sources.join(','),
    STATE: stateOf,
    REASON: ({ reason }) => reason,
    EXPIRES: expires,
    SUBJECTS: wide && subjects,
    MESSAGE: wide && (({ message }) => message),
  };
  const shown = Object.entries(columns).flatMap(([title, read]) => (read ? [{ title, read }] : []));
  const cell = (value: string | Cell): Cell => (typeof value === 'string' ? { text: value || '-' } : value);
  const body = rows.map((row) => shown.map(({ read }) => cell(read(row))));
  return renderTable(headers ? [shown.map(({ title }) => cell(title)), ...body] : body, paint);
}
