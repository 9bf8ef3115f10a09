// The health of an issued Secret, by what its issuer reports and by what it holds. Pure. `status` words the answer as a
// row, and `check` and the monitor as a finding.
import { type Condition, conditionOf, MANUALLY_TRIGGERED } from '../api/status.ts';
import type { KubeObject } from '../kube/resource.ts';
import type { Validity } from '../pki/sign.ts';

/** What a Certificate's issuer says of it. Each is absent unless the issuer has said so. */
export interface ReportedHealth {
  ready?: Condition;
  /** Why its next certificate is not being issued. That leaves `Ready` true while the last one is valid. */
  heldUp?: Condition;
  /** What its next certificate waits for, such as a CertificateRequest. */
  pending?: Condition;
  /** Whether its ClusterIssuer trusts its namespace with it. */
  permitted?: Condition;
}

/** What a Secret shows itself. A status stays Ready when nothing runs that would change it. */
export type SecretFault = { is: 'missing' } | { is: 'expired' | 'not yet valid'; at: number };

/** With `current spec`, a condition that was written for an earlier spec counts as absent. */
export function reportedHealth(certificate: KubeObject, about: 'current spec' | 'any spec'): ReportedHealth {
  const [ready, issuing, permitted] = ['Ready', 'Issuing', 'Permitted']
    .map((type) => conditionOf(certificate, type))
    .map((condition) => (about === 'current spec' && condition?.isStale ? undefined : condition));
  const isHeldUp = issuing?.status === false || issuing?.reason === 'AwaitingTrust';
  const isPending = issuing?.status && ['Pending', MANUALLY_TRIGGERED].includes(issuing.reason);
  return { ready, pending: isPending ? issuing : undefined, heldUp: isHeldUp ? issuing : undefined, permitted };
}

/** `stored` is when the Secret's certificate is valid; undefined if that is not known. */
export function faultOf(stored: Validity | 'missing' | undefined, now: number): SecretFault | undefined {
  if (!stored) return undefined;
  if (stored === 'missing') return { is: 'missing' };
  if (now >= stored.notAfter) return { is: 'expired', at: stored.notAfter };
  return now < stored.notBefore ? { is: 'not yet valid', at: stored.notBefore } : undefined;
}
