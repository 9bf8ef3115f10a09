import type { Certificate } from '../../pki/certificate.ts';
import type { CertificateAndKey } from '../../pki/certificate-and-key.ts';
import type { RotationRequest, RotationResponse } from '../stores/rotation-request.ts';

/** When each CA that no longer signs leaves `ca.crt`, by its SHA-256, oldest first. */
export type Replaced = ReadonlyMap<string, number>;
/** The time of one that has left. */
export const LEFT = 0;

/** The private half: what the CA's Secret holds. A part that is missing or damaged is absent. */
export interface Authority {
  signer?: CertificateAndKey;
  /** The CA that will sign next. Its overlap is stored, so that a rotation runs its course whoever carries it on. */
  next?: CertificateAndKey & { overlap?: number };
  /** What `ca.crt` must hold, oldest first. */
  trusted: readonly Certificate[];
  /** The last request that a CA was made for. It is stored with that CA, so that one request never gets two. */
  response?: RotationResponse;
  /** The cross-certificates, from the signer's backwards. */
  cross?: readonly Certificate[];
  replaced?: Replaced;
  /** All that the other half has ever listed. */
  distrusted?: readonly string[];
}

/** The half that the server and the injector read. */
export interface Serving {
  /** `signedBy` is the SHA-256 of its CA, if either half knows that. */
  leaf?: CertificateAndKey & { signedBy?: string };
  /** What follows the leaf in `tls.crt`. */
  cross?: readonly Certificate[];
  replaced?: Replaced;
  /** What `ca.crt` holds. */
  published: readonly Certificate[];
  /** When the next CA was first seen in `published`. */
  seen?: { sha256: string; at: number };
  /** A copy of the authority's, for `cainjector rotate`. */
  response?: RotationResponse;
  /** Others write this, and we only read it. */
  request?: RotationRequest;
  /** The text of `cainjector/distrust`. Others write it, and we only put back what a restore has lost. */
  distrust?: string;
  /** The SHA-256s in that text. */
  distrusted?: readonly string[];
  /** Whether it is stored just as we would write it. */
  intact: boolean;
}

export interface CaState {
  authority: Authority;
  serving: Serving;
}

/** What the user asked for. Durations are milliseconds. */
export interface IssuePolicy {
  /** As `parseHost` spells them, each once. */
  hosts: readonly string[];
  duration: number;
  caDuration: number;
  /** The flag of `cainjector issue`. It also limits the overlap of a rotation that is under way. */
  overlap?: number;
  /** The Service's annotation. It also replaces the overlap of a rotation that is under way. */
  annotatedOverlap?: number;
  /** The controller's flag. It applies to rotations that start from now on. */
  defaultOverlap?: number;
  /** The SHA-256 of a CA that is to be replaced ahead of its time. */
  retire?: string;
  dropOld?: boolean;
  /** The time was checked against the API server's, so what is not valid yet is of no use, and is replaced. */
  exactTime?: boolean;
}
