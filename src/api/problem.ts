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
  'SecretConflict',
  'PasswordNotFound',
  'CannotRegenerateKey',
  'CannotSign',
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
}

/** What someone should see to, although certificates are still issued. It has an Event for as long as it lasts. */
export interface IssuanceWarning {
  reason: 'UnknownField' | 'CAExpiring' | 'PathLeftOut' | 'NotPermitted';
  message: string;
}

/** A problem that waits for a user's change, or until `recheckAt`: trying again sooner cannot help. */
export class IssuanceError extends Error {
  constructor(
    readonly reason: IssuanceReason,
    message: string,
    readonly wait: { expected?: boolean; recheckAt?: number } = {},
  ) {
    super(message);
  }
}

export function problemOf({ reason, message, wait: { expected } }: IssuanceError): IssuanceProblem {
  return { reason, message, ...(expected && { expected }) };
}

export type Checked<T> = { value: T; problem?: undefined } | { value?: undefined; problem: IssuanceProblem };

/** The result, or the problem that `compute` threw as a CertificateError. */
export function checked<T>(compute: () => T): Checked<T> {
  try {
    return { value: compute() };
  } catch (error) {
    if (error instanceof IssuanceError) return { problem: problemOf(error) };
    throw error;
  }
}
