// What the rows of Services and of Certificates share.
import { CERTIFICATES } from '../../api/certificate.ts';
import { SERVICES } from '../../kube/resource.ts';
import { notChecked } from '../injection/status.ts';
import type { IssuedKind } from '../inputs/inputs.ts';
import { BLANK_ROW, type Row } from './row.ts';

export const CONCURRENT_READS = 16;

export function emptyRow(kind: IssuedKind, namespace: string, name: string, secret: string): Row {
  const sources = secret ? [`secret:${namespace}/${secret}`] : [];
  return { ...BLANK_ROW, kind, namespace, name, sources, serving: {} };
}

export function unlistedRow(kind: IssuedKind, error: Error): Row {
  const message = notChecked('This kind was', error, 'list', kind === 'Service' ? SERVICES : CERTIFICATES);
  return { ...emptyRow(kind, '', '', ''), reason: 'NotChecked', message, error };
}
