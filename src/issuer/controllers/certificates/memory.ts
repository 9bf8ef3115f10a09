import { WriteLimiter } from '../../../runtime/write-limiter.ts';
import type { Proof } from '../../lifecycle/gate.ts';
import type { IssuanceProblem } from '../../../api/problem.ts';
import type { Pending } from '../../stores/decode-certificate.ts';

/** What is remembered of a Certificate between reconciles. Losing it breaks no call. */
export class Memory {
  readonly limiter = new WriteLimiter();
  /** When the next root was first read back from `ca.crt`, and when all targets were first seen to hold it. */
  gate?: { ca: string; publishedAt: number; proof?: Proof };
  /** The fingerprint of the Secret as we last wrote it, or found it right. */
  written?: string;
  /** The next certificate, where its own Secret was refused. */
  pending?: Pending;
  /** The last reconcile's `WriteFailed`. */
  failure?: IssuanceProblem;
  /** The generation that a shared CA was seen to have granted. That outlasts the loss of the Secret, or a new CA. */
  granted?: number;
}
