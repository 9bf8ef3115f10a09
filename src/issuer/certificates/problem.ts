export type Reason =
  | 'InvalidSpec'
  | 'Unsupported'
  | 'LimitExceeded'
  | 'SourceNotAllowed'
  | 'IssuerNotFound'
  | 'IssuerNotReady'
  /** An issuer's own reasons, as cert-manager names them. */
  | 'ErrGetKeyPair'
  | 'ErrInvalidKeyPair'
  | 'SecretConflict'
  | 'PasswordNotFound'
  | 'AwaitingTrust'
  | 'Contested'
  | 'WriteFailed';

/** What is wrong with a Certificate or an issuer. The message names the cause and the fix. */
export interface Problem {
  reason: Reason;
  message: string;
}

/** A problem that waits for a user's change: trying again cannot help. */
export class CertificateError extends Error {
  constructor(
    readonly reason: Reason,
    message: string,
  ) {
    super(message);
  }
}

export type Checked<T> = { value: T; problem?: undefined } | { value?: undefined; problem: Problem };

/** The result, or the problem that `compute` threw as a CertificateError. */
export function checked<T>(compute: () => T): Checked<T> {
  try {
    return { value: compute() };
  } catch (error) {
    if (error instanceof CertificateError) return { problem: { reason: error.reason, message: error.message } };
    throw error;
  }
}
