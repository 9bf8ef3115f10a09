// What the lifecycle needs of a type of issuer. To add one, write a `SignerType` in a file here, and list it in `types.ts`.
import type { RenewalPolicy } from '../../api/certificate-spec.ts';
import type { SpecFields } from '../../api/fields.ts';
import type { Checked, IssuanceProblem } from '../../api/problem.ts';
import type { Clock } from '../../base/clock.ts';
import type { Client } from '../../kube/client/client.ts';
import type { NamespacedName } from '../../kube/names.ts';
import type { Certificate } from '../../pki/certificate.ts';
import type { CertificateAndKey } from '../../pki/certificate-and-key.ts';
import type { IssuerUrls, Profile, Validity } from '../../pki/sign.ts';
import type { IssuedChain } from '../lifecycle/chain.ts';
import type { Contents } from '../stores/store.ts';

export interface SigningRequest {
  /** A SubjectPublicKeyInfo, in DER. It stays the same while the answer is `pending` or `failed`. */
  publicKey: Buffer;
  profile: Profile;
  validity: Validity;
  /** The SHA-256 of the certificate that is served. With a key that is used again, it tells one renewal from the next. */
  replaces?: string;
  /** The same as a certificate signing request, in PEM, for a signer in another process. */
  csr(): string;
  /** Why a Certificate would not take this answer. For a signer that must ask anew to get another. */
  whyRefused?(answer: SignerAnswer & { is: 'signed' }): IssuanceProblem | undefined;
  /** Makes the certificate in this process: under a CA whose key we hold, or with none by the request's own key. */
  signHere(ca?: CertificateAndKey, urls?: IssuerUrls): Certificate;
}

export type SignerAnswer =
  /** It is asked again at `recheckAt`, and whenever anything that it read changes. `--once` waits for a brief one. */
  | { is: 'pending'; message: string; recheckAt?: number; isBrief?: boolean }
  /** With a `fault`, it is asked again with backoff. */
  | { is: 'failed'; problem: IssuanceProblem }
  /**
   * `cas` lead from the certificate up to its root; an outside CA's may be in any order. The lifecycle verifies them, and has
   * a new root trusted first. If it refuses them, it asks again at `recheckAt`.
   */
  | { is: 'signed'; certificate: Certificate; cas: readonly Certificate[]; recheckAt?: number; rootless?: true };

/** For the issuer's Ready condition. */
export type Readiness = Checked<{ reason: string; message: string }>;

export interface Signer {
  sign(request: SigningRequest, signal: AbortSignal): SignerAnswer | Promise<SignerAnswer>;
  /** Present if only its server can tell. It does not wait: the answer is undefined until that is known. */
  readiness?(): Readiness | undefined;
  /** Whether it would sign under this chain now. Absent if it cannot tell, so that only time brings a renewal. */
  isCurrent?(chain: IssuedChain): boolean;
  /** Each certificate is a root of its own, so `cainjector rotate` can ask for a new one. */
  makesRoots?: boolean;
  /** Its request outlives this process, so the key must too. */
  needsStoredKey?: boolean;
  /** Of an external issuer: the roots that belong in `ca.crt`, besides that of the chain. */
  roots?: readonly Certificate[];
  /** Present if we hold its CA. Then asking again is free and gives the same root, so a staged key is not stored. */
  ca?: HeldCa;
}

export interface HeldCa extends Lineage {
  chain: IssuedChain;
  /** Its root, and the others that its Secret has: earlier ones, and the next. */
  roots: readonly Certificate[];
  /** From its Secret's state: when each root that may yet sign came, and those that have left. */
  added: Readonly<Record<string, number>>;
  left: readonly string[];
  /** The cross-certificates for its roots, not yet verified. */
  cross: readonly Certificate[];
  /** The SHA-256 of each certificate that it distrusts, or has distrusted. */
  distrusted: readonly string[];
  /** The CAs in its Secret that are only on other paths than `chain`. */
  leftOut: readonly Certificate[];
}

/** The Certificates above an issuer. */
export interface Lineage {
  /** The one that issues its Secret, and the policy of each from there upwards that we can renew. */
  issuedBy?: NamespacedName;
  renewedBy: readonly (RenewalPolicy | undefined)[];
  /** The nearest `cainjector/ca-overlap` among them. */
  overlap?: number;
  /** Those of the Secret at the top, where `cainjector rotate` makes its request. */
  rootAnnotations: Contents['annotations'];
}

/** What a signer may read. Whoever it signs for is reconciled again when that changes. */
export interface SignerAccess {
  now: number;
  clock: Clock;
  client: Client;
  issuer: NamespacedName;
  /** The issuer's own, or for a ClusterIssuer `--cluster-resource-namespace`. */
  namespace: string;
  isClusterIssuer: boolean;
  /** What the issuer's status remembers its Secret to have distrusted. */
  distrusted: readonly string[];
  /** For a problem about a missing object, which is expected while the issuer is new. */
  whileArriving: Pick<IssuanceProblem, 'expected' | 'recheckAt'>;
  readSecret(name: string): Promise<Contents | undefined>;
  readLineage(): Promise<Lineage>;
  /** One object for all who ask under this id. `changed` has them reconciled, and the signal aborts when none asks any more. */
  share<T>(id: string, make: (changed: () => void, signal: AbortSignal) => T): T;
}

/** Throws an IssuanceError while the issuer is not ready. */
export type OpenSigner = (access: SignerAccess) => Signer | Promise<Signer>;

/** Reads its own section of an issuer's spec. */
export type SignerType = (fields: SpecFields) => OpenSigner;
