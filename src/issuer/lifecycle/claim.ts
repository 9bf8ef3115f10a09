// Which Certificate a Secret belongs to, and what may become of the key in it. Pure.
import { IssuanceError } from '../../api/problem.ts';
import { CERTIFICATE_NAME } from '../../base/annotations.ts';
import { quote } from '../../base/text.ts';
import { keyOf, type NamespacedName } from '../../kube/names.ts';
import type { Certificate } from '../../pki/certificate.ts';
import { readField } from '../../pki/field.ts';
import { readSourceData } from '../../pki/source-data.ts';
import { COMMON_NAME, type StoredCertificate } from '../stores/decode-certificate.ts';
import { OWNER } from '../stores/format.ts';
import type { Contents } from '../stores/store.ts';
import { x509Of } from './chain.ts';
import { publicKeyOf } from './keys.ts';
import { profileOf } from './profile.ts';

interface Contender extends NamespacedName {
  createdAt: number;
}

export interface ClaimFacts {
  /** The Certificate's. */
  name: string;
  isCa: boolean;
  secret: NamespacedName;
  /** Both are absent if there is no such Secret. */
  type?: string;
  stored?: StoredCertificate;
  /** The Secret holds what the Certificate asks for, though it may be due for renewal. */
  fits: boolean;
  /** The Certificates that name the Secret, and an issuer that signs with it, as `Kind NS/NAME`. */
  claimants: readonly Contender[];
  issuer?: string;
  /** The Secret is annotated for a Certificate that this controller may not read. */
  holderUnseen: boolean;
  isMetricsCa: boolean;
}

/**
 * Whose `tls.key` is. A `given` one came with no certificate, which is how a user supplies a key for
 * `rotationPolicy: Never`. A `foreign` one is never used again.
 */
export type KeyOrigin = 'own' | 'given' | 'foreign';

/** The API server and the kubelet give these a meaning of their own. */
const BUILT_IN_TYPE = /^(bootstrap\.)?kubernetes\.io\/(?!tls$)/;
/** A Secret with more private keys than this is not searched, and counts as a CA's. */
const MAX_KEYS = 16;

/** The Certificate that a Secret is annotated for, while it names that Secret. */
export function holderOf<T extends Contender>(claimants: readonly T[], contents?: Contents): T | undefined {
  return claimants.find(({ name }) => name === contents?.annotations[CERTIFICATE_NAME]);
}

export function oldestOf<T extends Contender>(claimants: readonly T[]): T | undefined {
  return claimants.toSorted((one, other) => one.createdAt - other.createdAt || (one.name < other.name ? -1 : 1))[0];
}

export function hasKey(contents: Contents | undefined): boolean {
  return Boolean(contents?.files['tls.key']?.length);
}

/** Also those that Go would not find, as behind a byte order mark. */
function everyCertificateIn(file: Buffer = Buffer.of()): readonly Certificate[] {
  const { certificates } = readSourceData(file);
  return certificates.length > 0 ? certificates : readField(file).certificates;
}

/** Under whatever name, and whether or not Go could use it. */
export function holdsCaKey(contents: Contents): boolean {
  const casIn = (file: Buffer | undefined): Buffer[] =>
    everyCertificateIn(file)
      .map(x509Of)
      .flatMap(({ basicConstraints, publicKey }) => (basicConstraints?.isCa ? [publicKey.der] : []));
  // This key may be encrypted, so it is not compared.
  const [first] = everyCertificateIn(contents.files['tls.crt']);
  if (hasKey(contents) && first && x509Of(first).basicConstraints?.isCa) return true;
  const files = Object.values(contents.files).filter((file) => file !== undefined);
  const keys = files.filter((file) => file.includes('PRIVATE KEY-----'));
  if (keys.length > MAX_KEYS) return true;
  const publicKeys = keys.flatMap((key) => publicKeyOf(key) ?? []);
  return keys.length > 0 && files.flatMap(casIn).some((ca) => publicKeys.some((key) => key.equals(ca)));
}

export function conflict(secret: NamespacedName, fact: string, fix = 'Choose another spec.secretName.'): never {
  throw new IssuanceError('SecretConflict', `Secret ${keyOf(secret)} ${fact}, and is left alone. ${fix}`);
}

/** For a Secret that no Certificate holds. Fit comes first, so a CA that was restored finds its Certificate again. */
function checkUnheld({ name, secret, stored, fits, claimants, issuer, holderUnseen }: ClaimFacts): void {
  const hasCaKey = stored !== undefined && ((issuer && hasKey(stored)) || holdsCaKey(stored));
  const handOver =
    'Choose another spec.secretName. To have it replaced instead, back it up and annotate it ' +
    `${CERTIFICATE_NAME}=${name}.`;
  if (hasCaKey && fits) return;
  if (hasCaKey) {
    const whose = issuer ? `the CA of ${issuer}` : 'a CA';
    conflict(secret, `holds the key of ${whose}, which does not fit this Certificate`, handOver);
  }
  if (holderUnseen && !fits) {
    const holder = quote(stored?.annotations[CERTIFICATE_NAME] ?? '');
    conflict(secret, `is annotated for the Certificate ${holder}, which is outside --only-sources`, handOver);
  }
  const oldest = oldestOf(claimants);
  if (oldest && oldest.name !== name) conflict(secret, `is named by the older Certificate ${keyOf(oldest)}`);
}

function originOf({ name, isCa, stored, fits }: ClaimFacts): KeyOrigin {
  if (!stored || fits) return 'own';
  const { files, annotations, state, served } = stored;
  const holder = annotations[CERTIFICATE_NAME];
  if (state?.foreignKey || [holder, state?.certificate].some((each) => each !== undefined && each !== name))
    return 'foreign';
  // Both we and cert-manager leave more than the name, which a user may have set to hand the Secret over.
  if (holder === undefined || (!state && !stored.issuerRef)) return files['tls.crt']?.length ? 'foreign' : 'given';
  if (!served) return 'own';
  // The annotations stay when other data is applied over ours. And a CA's key is never a leaf's.
  const found = profileOf(served.leaf);
  const isSwapped = (found.subject.commonName?.at(-1) ?? '') !== (annotations[COMMON_NAME] ?? '');
  return isSwapped || (found.isCa && !isCa) ? 'foreign' : 'own';
}

/** Throws `SecretConflict` unless the Certificate may write the Secret. */
export function judgeClaim(facts: ClaimFacts): KeyOrigin {
  const { name, secret, type = '', stored, claimants } = facts;
  const owner = stored?.annotations[OWNER];
  if (facts.isMetricsCa) conflict(secret, "holds the CA of cainjector's metrics");
  if (owner !== undefined) conflict(secret, `belongs to cainjector's issuer (${OWNER} is ${quote(owner)})`);
  if (BUILT_IN_TYPE.test(type)) conflict(secret, `has the type ${quote(type)}, which is not for TLS`);
  const holder = holderOf(claimants, stored);
  if (!holder) checkUnheld(facts);
  else if (holder.name !== name) conflict(secret, `belongs to Certificate ${keyOf(holder)}`);
  return originOf(facts);
}
