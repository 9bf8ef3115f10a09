// What the parts of a Certificate's reconcile hand to each other.
import type { IssuanceProblem, IssuanceWarning } from '../../../api/problem.ts';
import type { Condition, StatusChange } from '../../../api/status.ts';
import type { IssuedChain } from '../../lifecycle/chain.ts';
import type { Proof } from '../../lifecycle/gate.ts';
import type { Reissue } from '../../lifecycle/reissue.ts';
import type { SecretState, Staged } from '../../stores/decode-certificate.ts';
import { Writer } from '../../stores/writer.ts';
import type { CaWait } from '../ca-change-gauge.ts';
import type { Assignment } from './context.ts';
import { referenceTo } from './items.ts';

/** What is remembered of a Certificate between reconciles. Losing it breaks no call. */
export interface Memory {
  writer: Writer;
  /** When the next root was first read back from `ca.crt`, and when all targets were first seen to hold it. */
  gate?: { ca: string; publishedAt: number; proof?: Proof };
  /** The next certificate, where it is not in a Secret of its own. */
  staged?: Staged;
  /** That Secret is known not to exist. */
  hasNoNextKey?: boolean;
  /** The last reconcile's fault. */
  failure?: IssuanceProblem;
  /** The generation that a shared CA was seen to have granted. That outlasts the loss of the Secret, or a new CA. */
  granted?: number;
}

/** One reconcile of one Certificate whose spec is valid. */
export interface Job extends Assignment {
  memory: Memory;
}

/** What a Certificate's Secret was found to hold. */
export interface Seen {
  served?: IssuedChain;
  /** Absent if it is what the spec asks for. */
  reissue?: Reissue;
  /** It is right, apart from a renewal. */
  ready: boolean;
  state?: SecretState;
  /** With CertificateRequests, the count of failures in its status is ours to end. Without, it is cert-manager's. */
  countsFailures?: boolean;
  /** What its status is to remember. */
  distrusted: readonly string[];
  renewal?: number;
  warnings: IssuanceWarning[];
  /** When time alone will change that. */
  recheckAt?: number;
}

/** Why a reconcile takes no further step. It is empty if there is none to take. */
export interface Rest {
  problem?: IssuanceProblem;
  /** What holds up the next step, in the normal course of things. */
  waitingFor?: 'key' | 'signer' | 'trust' | 'turn';
  /** A new root is in `ca.crt`, and does not sign yet. During the overlap nothing is being issued, and nothing is wrong. */
  caWait?: CaWait & { root: string };
  /** What a signer says of its wait. */
  pending?: string;
  /** That wait ends by itself, within a deadline. */
  isBrief?: boolean;
  /** In a dry run, the write that was left out. */
  would?: string;
  recheckAt?: number;
}

/** What is kept of a reconcile of a Certificate or an issuer, for the metrics, `--once` and `--dry-run`. */
export interface Summary extends Rest {
  ready: Condition;
  warnings: IssuanceWarning[];
  notBefore?: number;
  /** The chain's. */
  notAfter?: number;
  renewal?: number;
}

export interface Reconciled {
  summary: Summary;
  /** Absent if there is nothing to say yet. */
  status?: StatusChange;
}

export function soonest(...times: (number | undefined)[]): number {
  return Math.min(...times.map((time) => time ?? Infinity));
}

export function tell({ context, item }: Assignment, type: 'Normal' | 'Warning', reason: string, message: string): void {
  context.reporter.event(referenceTo(item), type, { reason, message });
}
