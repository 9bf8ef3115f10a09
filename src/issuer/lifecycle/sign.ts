// Asks a signer for a certificate, and accepts only what a client would.
import { createPublicKey } from 'node:crypto';
import type { CertificateSpec } from '../../api/certificate-spec.ts';
import type { IssuanceProblem } from '../../api/problem.ts';
import { DISTRUST } from '../../base/annotations.ts';
import type { Clock } from '../../base/clock.ts';
import type { Certificate } from '../../pki/certificate.ts';
import { type CertificateAndKey, readCertificateAndKey } from '../../pki/certificate-and-key.ts';
import { privateKeyOf } from '../../pki/private-key.ts';
import { type IssuerUrls, signCertificate } from '../../pki/sign.ts';
import { writeCsr } from '../../pki/write-csr.ts';
import { nameIn } from '../../pki/verify/errors.ts';
import type { Signer, SignerAnswer } from '../signers/signer.ts';
import { casOf, type IssuedChain, isUsable, MAX_CERTIFICATE_BYTES, signed, x509Of } from './chain.ts';
import { distrustedIn } from './distrust.ts';
import { mismatches, validityFor } from './reissue.ts';
import { isBeyondGo, usageLost, whyUnverifiable } from './verify.ts';

const NO_USAGES = { keyUsages: [], extendedKeyUsages: [] };

/** Undefined if the certificate is for another key. */
function chainOf(
  { certificate, cas }: SignerAnswer & { is: 'signed' },
  key: string,
  own?: CertificateAndKey,
): IssuedChain | undefined {
  const leaf = certificate === own ? own : readCertificateAndKey(Buffer.from(certificate.pem), Buffer.from(key));
  return leaf && { leaf, intermediates: cas.filter((ca) => !signed(ca, ca)), root: cas.at(-1) ?? leaf };
}

export interface SigningOrder {
  spec: CertificateSpec;
  /** A private key in PEM, which the signer does not get to see. */
  key: string;
  notBefore: number;
  /** What is served, if this is a mere renewal of it. */
  renews?: IssuedChain;
  /** The certificate that has had this key so far. */
  sameKeyAs?: Certificate;
  /** SHA-256s. */
  distrusted?: readonly string[];
}

/** It completes a sentence whose subject is the certificate. */
function flawOf(chain: IssuedChain, { spec, renews, distrusted = [] }: SigningOrder, now: number): string | undefined {
  const ca = distrustedIn(chain, distrusted);
  if (ca)
    return `would be under ${nameIn(ca.subject)}, which is distrusted. Replace that CA, or take it out of ${DISTRUST} on this Secret.`;
  const [cas, before] = [casOf(chain), renews && casOf(renews)];
  // What has never worked for Go has other clients, who still need it renewed.
  const unverifiable = before && isBeyondGo(before) && isBeyondGo(cas) ? undefined : whyUnverifiable(chain.leaf, cas);
  if (unverifiable) return `would not verify: it ${unverifiable}`;
  const lost = before && spec.profile.extendedKeyUsages.length === 0 && usageLost(before, cas);
  if (lost)
    return `would no longer be good for "${lost}", which its new CA rules out. If that is meant, list what it needs in spec.usages.`;
  const fields = mismatches(spec, chain.leaf, false);
  if (fields.length > 0) return `would not match ${fields.join(', ')}. See what its issuer allows.`;
  return isUsable(chain, now) ? undefined : "would not be valid now. Check its issuer's clock.";
}

function whyRefuse(chain: IssuedChain, order: SigningOrder, now: number): IssuanceProblem | undefined {
  if (chain.leaf.pem.length > MAX_CERTIFICATE_BYTES) {
    const message = `The certificate would be larger than ${MAX_CERTIFICATE_BYTES / 1024} KiB. Give it fewer names.`;
    return { reason: 'LimitExceeded', message };
  }
  const flaw = flawOf(chain, order, now);
  return flaw === undefined ? undefined : { reason: 'CannotSign', message: `The certificate ${flaw}` };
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
  let own: CertificateAndKey | undefined;
  const signHere = (ca?: CertificateAndKey, issuerUrls?: IssuerUrls): Certificate =>
    (own = signCertificate({ ...profile, issuerUrls }, validity, key, ca));
  const csr = (): string => writeCsr(spec.csrWithoutUsages ? { ...profile, ...NO_USAGES } : profile, key);
  const answer = await signer.sign({ publicKey, profile, validity, csr, signHere }, signal);
  if (answer.is !== 'signed') return answer;
  const chain = chainOf(answer, key, own);
  if (!chain)
    return {
      is: 'failed',
      problem: { reason: 'CannotSign', message: 'Its issuer has answered with a certificate for another key.' },
    };
  const problem = whyRefuse(chain, order, clock.now());
  return problem ? { is: 'failed', problem } : { is: 'signed', chain };
}
