// Must this certificate be reissued, and why? One pure function of the spec, what is stored and the time.
import { createHash } from 'node:crypto';
import { GROUP, type IssuerRef } from '../../api/certificate.ts';
import type { CertificateSpec, RenewalPolicy } from '../../api/certificate-spec.ts';
import { allowedTime } from '../../api/renewal.ts';
import { DISTRUST } from '../../base/annotations.ts';
import { SECOND } from '../../base/clock.ts';
import { timestamp } from '../../base/text.ts';
import type { CertificateAndKey } from '../../pki/certificate-and-key.ts';
import { ATTRIBUTES, type SubjectName } from '../../pki/names.ts';
import type { Validity } from '../../pki/sign.ts';
import type { HeldCa, Signer } from '../signers/signer.ts';
import { isAskedFor, type StoredCertificate } from '../stores/decode-certificate.ts';
import { needsNewCa, readRequest, readResponse } from '../stores/rotation-request.ts';
import { casOf, endOf, isPremature, type IssuedChain, startOf } from './chain.ts';
import { distrustedIn } from './distrust.ts';
import { encodeKey, isSameKind, keySpecOf } from './keys.ts';
import { fulfilsOptionalNames, optionalNames } from './optional-names.ts';
import { askedFor, isOutside, shortfalls } from './outside.ts';
import { profileOf } from './profile.ts';
import { isBeyondGo, whyUnverifiable } from './verify.ts';

export interface ReissueFacts {
  spec: CertificateSpec;
  /** Absent if there is no such Secret. */
  stored?: StoredCertificate;
  /** Absent while the issuer is not ready. */
  signer?: Signer;
  /** When `cmctl renew` asked for a new certificate. */
  renewRequested?: string;
  /** `--ca-overlap`, or what an annotation has in its place. */
  overlap: number;
  /** The SHA-256 of each certificate that its Secret, its status or its CA distrusts. */
  distrusted: readonly string[];
}

/** The reasons are cert-manager's. Under `Renewing` alone, what is served is still right. */
export interface Reissue {
  reason: 'DoesNotExist' | 'InvalidKeyPair' | 'IncorrectIssuer' | 'SecretMismatch' | 'Expired' | 'Renewing';
  /** It completes "because". */
  because: string;
  /** Nobody asked for it, so a new root waits out the overlap. */
  scheduled?: boolean;
}

export function isRight(reissue: Reissue | undefined): boolean {
  return reissue === undefined || reissue.reason === 'Renewing';
}

/** However close `renewBefore` is to `duration`, a certificate is kept for this long. */
const MIN_AGE = 5 * SECOND;

function floorToSecond(time: number): number {
  return Math.floor(time / SECOND) * SECOND;
}

export function validityFor({ duration }: Pick<CertificateSpec, 'duration'>, now: number): Validity {
  const notBefore = floorToSecond(now);
  return { notBefore, notAfter: floorToSecond(notBefore + duration) };
}

/** Infinity under the policy Disabled. */
export function renewalTime(
  { renewBefore, renewBeforePercentage, renewal }: RenewalPolicy,
  validity: Validity,
): number {
  const lifetime = validity.notAfter - validity.notBefore;
  const share = renewBeforePercentage === undefined ? lifetime / 3 : (lifetime * renewBeforePercentage) / 100;
  const before = renewBefore !== undefined && renewBefore < lifetime ? renewBefore : share;
  const due = Math.max(floorToSecond(validity.notAfter - before), validity.notBefore + MIN_AGE);
  return allowedTime(renewal, due, validity.notAfter);
}

/**
 * A third of the time between a root's renewals. That is not known for a root that no Certificate renews. Windows are left
 * out: a root and its successor must give the same length, or the overlap would end outside the window.
 */
export function longestOverlap(root: Validity, policy: RenewalPolicy | undefined): number {
  if (!policy || policy.renewal === 'Disabled') return Infinity;
  return (renewalTime({ ...policy, renewal: undefined }, root) - root.notBefore) / 3;
}

/** Whether what is served counts as an outside CA's. While the issuer is not ready, only the Secret can say. */
export function isFromOutside({ signer, stored }: ReissueFacts): boolean {
  return signer ? isOutside(signer) : isAskedFor(stored?.state?.issuedFor);
}

/**
 * An outside CA's certificate is due by the end of its chain, since nothing tells us when that CA is renewed. It may be
 * shortened or backdated so far that it would be due on arrival. So it is kept for a third of the time that it then had left,
 * unless the spec itself asks for less.
 */
export function outsideRenewalTime({ spec, stored }: ReissueFacts, served: IssuedChain): number {
  const validity = { notBefore: served.leaf.notBefore, notAfter: endOf(served) };
  const received = stored?.state?.received;
  const always = { ...spec, renewal: undefined };
  const meant = renewalTime(always, { notBefore: 0, notAfter: spec.duration });
  const earliest = received ? received + Math.max(MIN_AGE, Math.min(meant, (validity.notAfter - received) / 3)) : 0;
  return allowedTime(spec.renewal, Math.max(renewalTime(always, validity), floorToSecond(earliest)), validity.notAfter);
}

/** When a renewal starts. One that makes a new root starts an overlap early, so that it ends on time. */
export function renewalStart(facts: ReissueFacts, served: IssuedChain): number {
  const { spec, signer, overlap } = facts;
  const { leaf } = served;
  if (isFromOutside(facts)) return outsideRenewalTime(facts, served);
  const due = renewalTime(spec, leaf);
  if (!signer?.makesRoots) return due;
  return due - Math.max(0, Math.min(overlap, longestOverlap(leaf, spec), leaf.notAfter - due));
}

/**
 * Another issuer's certificate fits although it has another lifetime, hash or key encoding, or more usages. These are
 * compared only when this digest shows that the spec has changed them since the Secret was written.
 */
export function issuedFor(spec: CertificateSpec, signer?: Signer): string {
  if (signer && isOutside(signer)) return askedFor(spec);
  const { duration, keyEncoding, profile } = spec;
  const fields = [duration, keyEncoding, profile.keyUsages, profile.extendedKeyUsages.toSorted(), profile.hash];
  return createHash('sha256')
    .update(JSON.stringify([...fields, ...optionalNames(profile)]))
    .digest('hex')
    .slice(0, 16);
}

function includesAll<T>(all: readonly T[], some: readonly T[]): boolean {
  const set = new Set(all);
  return some.every((item) => set.has(item));
}

function sameSet<T>(one: readonly T[] = [], other: readonly T[] = []): boolean {
  return includesAll(one, other) && includesAll(other, one);
}

/** The fields of the spec that the certificate does not fulfil. */
export function mismatches(spec: CertificateSpec, certificate: CertificateAndKey, exactly: boolean): string[] {
  const [wanted, found] = [spec.profile, profileOf(certificate)];
  const attributes = (Object.keys(ATTRIBUTES) as (keyof SubjectName)[]).filter((name) => name !== 'commonName');
  // A certificate that lists no usages is good for all.
  const allows = <T>(has: readonly T[], needs: readonly T[]): boolean =>
    exactly ? sameSet(has, needs) : has.length === 0 || includesAll(has, needs);
  const fulfilled = {
    commonName: sameSet(found.subject.commonName, wanted.subject.commonName),
    subject: attributes.every((name) => sameSet(found.subject[name], wanted.subject[name])),
    dnsNames: sameSet(found.dnsNames, wanted.dnsNames),
    ipAddresses: sameSet(found.ipAddresses, wanted.ipAddresses),
    uris: sameSet(found.uris, wanted.uris),
    emailAddresses: sameSet(found.emailAddresses, wanted.emailAddresses),
    isCA: found.isCa === wanted.isCa,
    usages: allows(found.keyUsages, wanted.keyUsages) && allows(found.extendedKeyUsages, wanted.extendedKeyUsages),
    privateKey: isSameKind(keySpecOf(certificate.key), spec.key),
    duration: !exactly || Math.abs(certificate.notAfter - certificate.notBefore - spec.duration) <= SECOND,
    // An Ed25519 CA has no hash to choose.
    signatureAlgorithm: !exactly || !wanted.hash || !found.hash || found.hash === wanted.hash,
    ...fulfilsOptionalNames(found, wanted, exactly),
  };
  return Object.entries(fulfilled).flatMap(([field, isFulfilled]) => (isFulfilled ? [] : [`spec.${field}`]));
}

function specMismatches(facts: ReissueFacts, { state, key = '' }: StoredCertificate, { leaf }: IssuedChain): string[] {
  const { spec, signer } = facts;
  // One that another controller wrote may be an outside CA's too, for all we know while its issuer is not ready.
  if (isFromOutside(facts) || !(signer || state)) {
    if (state?.issuedFor === askedFor(spec)) return shortfalls(spec, leaf);
    const fields = shortfalls(spec, leaf, true);
    return fields.length === 0 && isAskedFor(state?.issuedFor) ? ['the spec, which has changed'] : fields;
  }
  const exactly = state?.issuedFor !== undefined && state.issuedFor !== issuedFor(spec);
  const fields = mismatches(spec, leaf, exactly);
  return exactly && key !== encodeKey(leaf.key, spec.keyEncoding) ? [...fields, 'spec.privateKey.encoding'] : fields;
}

export function isSameIssuer(one: IssuerRef, other: IssuerRef): boolean {
  const full = ({ name, kind, group }: IssuerRef): string => JSON.stringify([name, kind || 'Issuer', group || GROUP]);
  return full(one) === full(other);
}

/** The id of the `cainjector rotate` request that a self-signed Certificate has yet to fulfil. */
export function openRequest({ stored, signer }: ReissueFacts): string | undefined {
  if (!stored || !signer?.makesRoots) return undefined;
  const [request, response] = [readRequest(stored.annotations), readResponse(stored.annotations)];
  if (needsNewCa(request, response)) return request?.id;
  return response && response.ca === stored.state?.next ? response.id : undefined;
}

/** A CA that was restored from a backup, and is due, may expire within moments. Its successor is worth the wait. */
function isStepBack(served: IssuedChain, ca: HeldCa | undefined, now: number): boolean {
  if (!ca) return false;
  const cas = [ca.chain.leaf, ...casOf(ca.chain)];
  const isDue = ca.renewedBy.some((policy, index) => policy && cas[index] && now >= renewalTime(policy, cas[index]));
  return isDue && casOf(served).some(({ notBefore }) => notBefore > startOf(ca.chain));
}

/** Undefined while the stored certificate stays. */
export function whyReissue(facts: ReissueFacts, now: number): Reissue | undefined {
  const { spec, stored, signer, renewRequested } = facts;
  if (!stored) return { reason: 'DoesNotExist', because: 'the Secret does not exist' };
  const { served } = stored;
  if (!served || stored.misplaced)
    return { reason: 'InvalidKeyPair', because: 'tls.crt and tls.key are not a certificate and its key' };
  if (now >= endOf(served))
    return { reason: 'Expired', because: `the certificate or its CA expired at ${timestamp(endOf(served))}` };
  if (isPremature(served, now))
    return { reason: 'Expired', because: `the certificate is not valid before ${timestamp(startOf(served))}` };
  if (whyUnverifiable(served.leaf, casOf(served)) && !isBeyondGo(casOf(served)))
    return { reason: 'InvalidKeyPair', because: 'the certificate does not verify under its CA' };

  if (distrustedIn(served, facts.distrusted))
    return { reason: 'InvalidKeyPair', because: `its chain has a certificate that ${DISTRUST} names` };

  const fromSigner = signer?.isCurrent?.(served);
  if (!(stored.issuerRef ? isSameIssuer(stored.issuerRef, spec.issuerRef) : fromSigner))
    return { reason: 'IncorrectIssuer', because: 'the certificate is from another issuer' };
  const fields = specMismatches(facts, stored, served);
  if (fields.length > 0)
    return { reason: 'SecretMismatch', because: `the certificate does not match ${fields.join(', ')}` };

  if (openRequest(facts)) return { reason: 'Renewing', because: '"cainjector rotate" asked for a new key' };
  if (renewRequested && renewRequested !== stored.state?.renewed)
    return { reason: 'Renewing', because: '"cmctl renew" asked for it' };
  if (fromSigner === false && !isStepBack(served, signer?.ca, now))
    return { reason: 'Renewing', because: "the issuer's CA has changed", scheduled: true };
  const isDue = now >= renewalStart(facts, served);
  return isDue ? { reason: 'Renewing', because: 'renewal is due', scheduled: true } : undefined;
}
