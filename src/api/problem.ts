import { messageOf } from '../base/text.ts';

export const REASONS = [
  'InvalidSpec',
  'Unsupported',
  'LimitExceeded',
  'SourceNotAllowed',
  'IssuerNotFound',
  'IssuerNotReady',
  // An issuer's own reasons, as cert-manager names them.
  'ErrGetKeyPair',
  'ErrInvalidKeyPair',
  'VaultError',
  'SecretConflict',
  'PasswordNotFound',
  'CannotRegenerateKey',
  'CannotSign',
  'RequestDenied',
  'RequestFailed',
  'Expired',
  'NotPermitted',
  'AwaitingTrust',
  'Contested',
  'WriteFailed',
] as const;

export type IssuanceReason = (typeof REASONS)[number];

/** What is wrong with a Certificate or an issuer. The message names the cause and the fix. */
export interface IssuanceProblem {
  reason: IssuanceReason;
  message: string;
  /** It is normal while an operator is being installed, so it is shown in the status, and is not warned of. */
  expected?: boolean;
  /** What it lacks may be further down the same manifest. */
  mayArrive?: boolean;
  /** When time alone may end it. */
  recheckAt?: number;
  /** A fault of the cluster or of a signer, which is tried again with backoff. */
  fault?: unknown;
  /** How many CertificateRequests in a row have failed, and when the last did. */
  backoff?: { attempts: number; failedAt: number };
}

/** What someone should see to, although certificates are still issued. It has an Event for as long as it lasts. */
export interface IssuanceWarning {
  reason:
    | 'UnknownField'
    | 'InvalidAnnotation'
    | 'CASourceUnusable'
    | 'CAExpiring'
    | 'PathLeftOut'
    | 'NotPermitted'
    | 'RefusedByGo'
    | 'RefusedByOpenSSL'
    | 'WindowError';
  message: string;
}

/** A problem that waits for a user's change, or until `recheckAt`: trying again sooner cannot help. */
export class IssuanceError extends Error {
  readonly problem: IssuanceProblem;

  constructor(
    reason: IssuanceReason,
    message: string,
    wait?: Pick<IssuanceProblem, 'expected' | 'mayArrive' | 'recheckAt'>,
  ) {
    super(message);
    this.problem = { reason, message, ...wait };
  }
}

export type Checked<T> = { value: T; problem?: undefined } | { value?: undefined; problem: IssuanceProblem };

/** The result, or the problem that `compute` threw as an IssuanceError. */
export function checked<T>(compute: () => T): Checked<T> {
  try {
    return { value: compute() };
  } catch (error) {
    if (error instanceof IssuanceError) return { problem: error.problem };
    throw error;
  }
}

/** The same for work on the cluster, where any other error is a fault. */
export async function attempt<T>(work: () => Promise<T>): Promise<Checked<T>> {
  try {
    return { value: await work() };
  } catch (error) {
    if (error instanceof IssuanceError) return { problem: error.problem };
    const message = `${messageOf(error).replace(/\.$/, '')}. It will be tried again.`;
    return { problem: { reason: 'WriteFailed', message, fault: error } };
  }
}
