import type { Pause } from '../../api/cert-manager.ts';
import type { Query } from '../../kube/watch/list.ts';
import { type Certificate, longestLived, without } from '../../pki/certificate.ts';
import type { ClusterContext } from '../context.ts';
import type { ObservedStatus } from '../injection/status.ts';
import type { IssuedKind } from '../inputs/inputs.ts';

/** A line of `status`: a target, an issued Service or Certificate, or with no name a kind that could not be listed. */
export interface Row extends Pick<
  ObservedStatus,
  'kind' | 'namespace' | 'name' | 'uid' | 'sources' | 'ready' | 'message' | 'certificates' | 'held'
> {
  reason: string;
  /** Only for what is issued: when its chain ends, and when the first CA on that chain does. */
  serving?: { notAfter?: number; renewalTime?: number; caNotAfter?: number };
  /** Where a change of its CA stands: a new root waits for the overlap or for its targets, or an old root has yet to leave. */
  caChange?: { waitingFor: 'overlap' | 'targets' | 'oldRoot'; until?: number };
  /** A Bundle whose copies may hold other CAs than `held`, since they lag or were not read. */
  mayHoldMore?: boolean;
  /** Why a Certificate is left to cert-manager. */
  standby?: Pause;
  /** It is listed only for holding a CA, so it is neither ready nor waited for. */
  isOnlyHolder?: boolean;
  /** Why an issued kind could not be listed. */
  error?: Error;
}

export interface StatusContext extends ClusterContext {
  /** The name and the labels that were asked for. */
  selection: Pick<Query, 'name' | 'labelSelector'>;
  /** Of cert-manager's Lease. */
  leaseNamespace: string;
}

/** A row of which nothing is known yet. */
export const BLANK_ROW = { name: '', sources: [], ready: false, reason: '', message: '', certificates: [], held: [] };

/** The row of an issued object, before its Secret has been read. */
export function issuedRow(kind: IssuedKind, namespace: string, name: string, secret: string): Row {
  const sources = secret ? [`secret:${namespace}/${secret}`] : [];
  return { ...BLANK_ROW, kind, namespace, name, sources, serving: {} };
}

/** For each issued object, the function that reads its row. An Error if the kind could not be listed. */
export type RowReaders = (() => Promise<Row>)[] | Error;

export function isAwaited({ ready, isOnlyHolder }: Row): boolean {
  return !ready && !isOnlyHolder;
}

export function caExpiryOf(row: Row): number | undefined {
  return row.serving?.caNotAfter ?? longestLived(row.certificates)?.notAfter;
}

/** What the target holds although no source gives it. Of sources that were not read, that is not known. */
export function leftovers({ held, certificates, reason, isOnlyHolder }: Row): Set<Certificate> {
  return new Set(reason === 'NotChecked' || isOnlyHolder ? [] : without(held, certificates));
}

/** Whether it holds this CA, or could not be read and so may. */
export function mayTrust({ held, reason, mayHoldMore = false }: Row, sha256: string): boolean {
  return mayHoldMore || held.some((each) => each.sha256 === sha256) || (reason === 'NotChecked' && held.length === 0);
}
