// What the rows of Services and of Certificates share.
import { CERTIFICATES } from '../../../api/certificate.ts';
import type { Clock } from '../../../base/clock.ts';
import { notChecked } from '../../../diagnose/injection/status.ts';
import type { ClusterAccess } from '../../../issuer/stores/secret-store.ts';
import { SERVICES } from '../../../kube/resource.ts';
import type { Query } from '../../../kube/watch/list.ts';
import type { Connection } from '../../connection.ts';
import type { IssuedKind } from '../../flags/selection.ts';
import type { Row } from './output.ts';

export interface IssuedOptions {
  clock: Clock;
  /** The name and the labels that were asked for. */
  selection: Pick<Query, 'name' | 'labelSelector'>;
  /** Of cert-manager's Lease. */
  leaseNamespace: string;
}

export type IssuedContext = Connection & ClusterAccess & IssuedOptions;

export const CONCURRENT_READS = 16;

export function emptyRow(kind: IssuedKind, namespace: string, name: string, secret: string): Row {
  const sources = secret ? [`secret:${namespace}/${secret}`] : [];
  return {
    kind,
    namespace,
    name,
    sources,
    ready: false,
    reason: '',
    message: '',
    certificates: [],
    held: [],
    serving: {},
  };
}

export function unlistedRow(kind: IssuedKind, error: Error): Row {
  const message = notChecked('This kind was', error, 'list', kind === 'Service' ? SERVICES : CERTIFICATES);
  return { ...emptyRow(kind, '', '', ''), reason: 'NotChecked', message, error };
}
