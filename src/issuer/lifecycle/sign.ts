// Asks a signer for a certificate, and accepts only what a client would.
import { createPublicKey } from 'node:crypto';
import type { CertificateSpec } from '../../api/certificate-spec.ts';
import type { Checked, IssuanceProblem } from '../../api/problem.ts';
import { ANY_USAGE, usageName } from '../../api/usages.ts';
import { DISTRUST } from '../../base/annotations.ts';
import type { Clock } from '../../base/clock.ts';
import { timestamp } from '../../base/text.ts';
import type { Certificate } from '../../pki/certificate.ts';
import { type CertificateAndKey, readCertificateAndKey } from '../../pki/certificate-and-key.ts';
import { privateKeyOf } from '../../pki/private-key.ts';
import { type IssuerUrls, signCertificate } from '../../pki/sign.ts';
import { nameIn } from '../../pki/verify/errors.ts';
import { writeCsr } from '../../pki/write-csr.ts';
import type { Signer, SignerAnswer, SigningRequest } from '../signers/signer.ts';
import {
  casOf,
  type IssuedChain,
  isReadable,
  isUsable,
  MAX_CERTIFICATE_BYTES,
  signed,
  startOf,
  x509Of,
} from './chain.ts';
import { distrustedIn } from './distrust.ts';
import { choosePathFrom, isOutside, shortfalls } from './outside.ts';
import { mismatches, validityFor } from './reissue.ts';
import { isBeyondGo, usageLost, whyCommonNameBarred, whyUnverifiable } from './verify.ts';

const NO_USAGES = { keyUsages: [], extendedKeyUsages: [] };

export interface SigningOrder {
  spec: CertificateSpec;
  /** A private key in PEM, which the signer does not get to see. */
  key: string;
  notBefore: number;
  served?: IssuedChain;
  /** What is served, if this is a mere renewal of it. */
  renews?: IssuedChain;
  /** The certificate that has had this key so far. */
  sameKeyAs?: Certificate;
  /** SHA-256s. */
  distrusted?: readonly string[];
}

/** An outside CA chooses the usages, but a renewal must not take away one that the spec asks for and clients may rely on. */
function outsideFlaw({ leaf }: IssuedChain, { spec, served, renews }: SigningOrder): string | undefined {
  if (leaf.sha256 === served?.leaf.sha256) return 'is the one that is served already. Have its issuer sign a new one.';
  const allows = (certificate: Certificate, usage: string): boolean => {
    const all = x509Of(certificate).extendedKeyUsage;
    return all.length === 0 || all.includes(ANY_USAGE) || all.includes(usage);
  };
  const lost =
    renews && spec.profile.extendedKeyUsages.find((each) => allows(renews.leaf, each) && !allows(leaf, each));
  return (
    lost &&
    `would no longer be good for "${usageName(lost)}". Have its issuer allow that, or take it out of spec.usages.`
  );
}

/** It completes a sentence whose subject is the certificate. */
function flawOf(chain: IssuedChain, signer: Signer, order: SigningOrder, now: number): string | undefined {
  const { spec, renews, distrusted = [] } = order;
  const ca = distrustedIn(chain, distrusted);
  if (ca)
    return `would be under ${nameIn(ca.subject)}, which is distrusted. Replace that CA, or take it out of ${DISTRUST} on this Secret.`;
  const [cas, before] = [casOf(chain), renews && casOf(renews)];
  // What has never worked for Go has other clients, who still need it renewed.
  const unverifiable = before && isBeyondGo(before) && isBeyondGo(cas) ? undefined : whyUnverifiable(chain.leaf, cas);
  if (unverifiable) return `would not verify: it ${unverifiable}`;
  const barred = whyCommonNameBarred(spec.profile, cas);
  if (barred && !(before && whyCommonNameBarred(spec.profile, before)))
    return `would be refused by OpenSSL and Java: it ${barred}`;
  const lost = before && spec.profile.extendedKeyUsages.length === 0 && usageLost(before, cas);
  if (lost)
    return `would no longer be good for "${lost}", which its new CA rules out. If that is meant, list what it needs in spec.usages.`;
  const fields = isOutside(signer) ? shortfalls(spec, chain.leaf) : mismatches(spec, chain.leaf, false);
  if (fields.length > 0) return `would not match ${fields.join(', ')}. See what its issuer allows.`;
  if (!isUsable(chain, now)) return "would not be valid now. Check its issuer's clock, and whether its CA has expired.";
  return isOutside(signer) ? outsideFlaw(chain, order) : undefined;
}

function whyRefuse(chain: IssuedChain, signer: Signer, order: SigningOrder, now: number): IssuanceProblem | undefined {
  if (chain.leaf.pem.length > MAX_CERTIFICATE_BYTES) {
    const message = `The certificate would be larger than ${MAX_CERTIFICATE_BYTES / 1024} KiB. Give it fewer names.`;
    return { reason: 'LimitExceeded', message };
  }
  const flaw = flawOf(chain, signer, order, now);
  return flaw === undefined ? undefined : { reason: 'CannotSign', message: `The certificate ${flaw}` };
}

function chainOf(
  { certificate, cas }: SignerAnswer & { is: 'signed' },
  signer: Signer,
  order: SigningOrder,
  now: number,
): Checked<IssuedChain> {
  const refuse = (what: string): Checked<IssuedChain> => ({
    problem: { reason: 'CannotSign', message: `Its issuer has answered with ${what}.` },
  });
  if (certificate.unparsable) return refuse('a certificate that cannot be parsed');
  const leaf = readCertificateAndKey(Buffer.from(certificate.pem), Buffer.from(order.key));
  if (!leaf) return refuse('a certificate for another key');
  const chain = isOutside(signer)
    ? choosePathFrom(leaf, cas.filter(isReadable), order, now)
    : { leaf, intermediates: cas.filter((ca) => !signed(ca, ca)), root: cas.at(-1) ?? leaf };
  if (!chain) return refuse('a CA that did not sign the certificate');
  const problem = whyRefuse(chain, signer, order, now);
  return problem ? { problem } : { value: chain };
}

/** An outside CA's clock may be ahead of the API server's, whose calls would fail until the certificate starts. */
function waitForStart(
  chain: IssuedChain,
  { served, notBefore }: SigningOrder,
  now: number,
): (SignerAnswer & { is: 'pending' }) | undefined {
  const start = startOf(chain);
  if (start <= notBefore || !served || !isUsable(served, start)) return undefined;
  const message = `Its issuer's clock is ahead. The new certificate is served once it is valid, at ${timestamp(start)}.`;
  return { is: 'pending', message, recheckAt: now + start - notBefore, isBrief: true };
}

export async function requestCertificate(
  signer: Signer,
  order: SigningOrder,
  clock: Clock,
  signal: AbortSignal,
): Promise<Exclude<SignerAnswer, { is: 'signed' }> | { is: 'signed'; chain: IssuedChain }> {
  const { spec, key, notBefore } = order;
  // A client with only the earlier certificate of this key finds it by its identifier, which each issuer derives its own way.
  const profile = { ...spec.profile, subjectKeyId: order.sameKeyAs && x509Of(order.sameKeyAs).subjectKeyId };
  const validity = validityFor(spec, notBefore);
  const publicKey = createPublicKey(privateKeyOf(key)).export({ type: 'spki', format: 'der' });
  const signHere = (ca?: CertificateAndKey, issuerUrls?: IssuerUrls): Certificate =>
    signCertificate({ ...profile, issuerUrls }, validity, key, ca);
  const csr = (): string => writeCsr(spec.csrWithoutUsages ? { ...profile, ...NO_USAGES } : profile, key);
  const whyRefused: SigningRequest['whyRefused'] = (answer) => chainOf(answer, signer, order, clock.now()).problem;
  const answer = await signer.sign(
    { publicKey, profile, validity, replaces: order.served?.leaf.sha256, csr, signHere, whyRefused },
    signal,
  );
  if (answer.is !== 'signed') return answer;
  const { value: chain, problem } = chainOf(answer, signer, order, clock.now());
  if (!chain) return { is: 'failed', problem: { ...problem, recheckAt: answer.recheckAt } };
  const wait = isOutside(signer) && waitForStart(chain, order, clock.now());
  return wait || { is: 'signed', chain: answer.rootless ? { ...chain, rootless: true } : chain };
}
