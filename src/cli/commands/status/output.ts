import { DAY, HOUR, MINUTE, SECOND } from '../../../base/clock.ts';
import { timestamp } from '../../../base/text.ts';
import { caExpiryOf, leftovers, type Row } from '../../../diagnose/status/row.ts';
import { keyOf } from '../../../kube/names.ts';
import type { Certificate } from '../../../pki/certificate.ts';
import { shortName } from '../../flags/selection.ts';
import { type Cell, type Paint, renderTable } from '../../output/terminal.ts';

export const SORT_KEYS = ['name', 'kind', 'expiry'] as const;

export function sortRows(rows: readonly Row[], by: (typeof SORT_KEYS)[number]): Row[] {
  const byName = (a: Row, b: Row): number => keyOf(a).localeCompare(keyOf(b), 'en');
  const byKind = (a: Row, b: Row): number => a.kind.localeCompare(b.kind, 'en');
  const expiry = (row: Row): number => caExpiryOf(row) ?? Number.MAX_SAFE_INTEGER;
  const first = { name: byName, kind: byKind, expiry: (a: Row, b: Row) => expiry(a) - expiry(b) }[by];
  return rows.toSorted((a, b) => first(a, b) || byKind(a, b) || byName(a, b));
}

function describeCertificate({ subject, notAfter, sha256 }: Certificate): object {
  return { subject, notAfter: timestamp(notAfter), sha256 };
}

function timeOrEmpty(time: number | undefined): string {
  return time === undefined ? '' : timestamp(Math.floor(time / SECOND) * SECOND);
}

export function itemOf(row: Row): object {
  const { kind, namespace = '', name, sources, ready, reason, message, certificates, held, serving, standby } = row;
  const left = leftovers(row);
  return {
    ...{ kind, namespace, name, sources, ready, reason, message },
    certificates: certificates.map(describeCertificate),
    trusted: held.map((certificate) => ({ ...describeCertificate(certificate), leftover: left.has(certificate) })),
    ...(serving && { notAfter: timeOrEmpty(serving.notAfter), renewalTime: timeOrEmpty(serving.renewalTime) }),
    ...(row.caChange && { caChange: { ...row.caChange, until: timeOrEmpty(row.caChange.until) } }),
    ...(standby && { standby }),
  };
}

function timeLeft(left: number): string {
  if (left < 0) return 'expired';
  const units = Object.entries({ y: 365 * DAY, d: DAY, h: HOUR, m: MINUTE });
  const [unit, size] = units.find(([, each]) => left >= 2 * each) ?? ['s', SECOND];
  return `${Math.floor(left / size)}${unit}`;
}

function stateOf({ ready, reason, isOnlyHolder }: Row): Cell {
  if (ready) return { text: 'Ready', style: 'green' };
  if (reason === 'NotChecked') return { text: 'Unknown', style: 'yellow' };
  if (isOnlyHolder) return { text: '-' };
  return { text: 'NotReady', style: reason === 'Pending' ? 'yellow' : 'red' };
}

export function statusTable(
  rows: readonly Row[],
  { wide, headers, now }: { wide: boolean; headers: boolean; now: number },
  paint: Paint,
): string {
  const when = (time: number | undefined): string =>
    wide || time === undefined ? timeOrEmpty(time) : timeLeft(time - now);
  const subjectOf = ({ subject }: Certificate): string => subject || '(no subject)';
  const trusts = (row: Row): string => {
    const left = leftovers(row).size;
    return row.held.length === 0 ? '' : `${row.held.length}${left > 0 ? ` (${left} leftover)` : ''}`;
  };
  const caChangeOf = ({ caChange }: Row): string => {
    const { waitingFor, until } = caChange ?? {};
    if (!waitingFor) return '';
    return until === undefined ? waitingFor : `${waitingFor}(${until < now && !wide ? 'overdue' : when(until)})`;
  };
  const columns: Record<string, ((row: Row) => string | Cell) | false> = {
    KIND: ({ kind }) => (wide ? kind : shortName(kind)),
    NAMESPACE: rows.some(({ namespace }) => namespace) && (({ namespace = '' }) => namespace),
    NAME: ({ name }) => name || '*',
    SOURCE: ({ sources }) => sources.join(','),
    STATE: stateOf,
    REASON: ({ reason }) => reason,
    'CA-EXPIRES': (row) => when(caExpiryOf(row)),
    'CERT-EXPIRES': rows.some(({ serving }) => serving) && (({ serving }) => when(serving?.notAfter)),
    'CA-CHANGE': rows.some(({ caChange }) => caChange) && caChangeOf,
    TRUSTS: wide && trusts,
    SUBJECTS: wide && (({ certificates }) => certificates.map(subjectOf).join('; ')),
    MESSAGE: wide && (({ message }) => message),
  };
  const shown = Object.entries(columns).flatMap(([title, read]) => (read ? [{ title, read }] : []));
  const cell = (value: string | Cell): Cell => (typeof value === 'string' ? { text: value || '-' } : value);
  const body = rows.map((row) => shown.map(({ read }) => cell(read(row))));
  return renderTable(headers ? [shown.map(({ title }) => cell(title)), ...body] : body, paint);
}
