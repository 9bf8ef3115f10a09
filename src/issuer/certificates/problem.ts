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

export type Reason = (typeof REASONS)[number];

/** What is wrong with a Certificate or an issuer. The message names the cause and the fix. */
export interface Problem {
  reason: Reason;
  message: string;
  /** It is normal while an operator is being installed, so it is shown in the status, and is not warned of. */
  expected?: boolean;
}

/** What someone should see to, although certificates are still issued. It has an Event for as long as it lasts. */
export interface Warning {
  reason: 'UnknownField' | 'CAExpiring' | 'PathLeftOut' | 'NotPermitted';
  message: string;
}

/** A problem that waits for a user's change, or until `recheckAt`: trying again sooner cannot help. */
export class CertificateError extends Error {
  constructor(
    readonly reason: Reason,
    message: string,
    readonly wait: { expected?: boolean; recheckAt?: number } = {},
  ) {
    super(message);
  }
}

export function problemOf({ reason, message, wait: { expected } }: CertificateError): Problem {
  return { reason, message, ...(expected && { expected }) };
}

export type Checked<T> = { value: T; problem?: undefined } | { value?: undefined; problem: Problem };

/** The result, or the problem that `compute` threw as a CertificateError. */
export function checked<T>(compute: () => T): Checked<T> {
  try {
    return { value: compute() };
  } catch (error) {
    if (error instanceof CertificateError) return { problem: problemOf(error) };
    throw error;
  }
}
