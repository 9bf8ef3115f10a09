// Asks a signer for a certificate, and accepts only what a client would.
import { createPublicKey } from 'node:crypto';
import type { CertificateSpec } from '../../api/certificate-spec.ts';
import type { IssuanceProblem } from '../../api/problem.ts';
import type { Clock } from '../../base/clock.ts';
import type { Certificate } from '../../pki/certificate.ts';
import { type CertificateAndKey, readCertificateAndKey } from '../../pki/certificate-and-key.ts';
import { privateKeyOf } from '../../pki/private-key.ts';
import { signCertificate } from '../../pki/sign.ts';
import type { Signer, SignerAnswer } from '../signers/signer.ts';
import { casOf, type IssuedChain, isUsable, MAX_CERTIFICATE_BYTES, signed } from './chain.ts';
import { mismatches, validityFor } from './reissue.ts';
import { whyUnverifiable } from './verify.ts';

/** Undefined if the certificate is for another key. */
function chainOf({ certificate, cas }: SignerAnswer & { is: 'signed' }, key: string): IssuedChain | undefined {
  const leaf = readCertificateAndKey(Buffer.from(certificate.pem), Buffer.from(key));
  return leaf && { leaf, intermediates: cas.filter((ca) => !signed(ca, ca)), root: cas.at(-1) ?? leaf };
}

function whyRefuse(chain: IssuedChain, spec: CertificateSpec, now: number): IssuanceProblem | undefined {
  if (chain.leaf.pem.length > MAX_CERTIFICATE_BYTES) {
    const message = `The certificate would be larger than ${MAX_CERTIFICATE_BYTES / 1024} KiB. Give it fewer names.`;
    return { reason: 'LimitExceeded', message };
  }
  const fields = mismatches(spec, chain.leaf, false);
  const why =
    whyUnverifiable(chain.leaf, casOf(chain)) ??
    (fields.length > 0 ? `does not match ${fields.join(', ')}. See what its issuer allows.` : undefined) ??
    (isUsable(chain, now) ? undefined : "is not valid now. Check its issuer's clock.");
  return why === undefined
    ? undefined
    : { reason: 'CannotSign', message: `No client would accept the certificate, since it ${why}` };
}

/** `key` is a private key in PEM, which the signer does not get to see. */
export async function requestCertificate(
  signer: Signer,
  { spec, key, notBefore }: { spec: CertificateSpec; key: string; notBefore: number },
  clock: Clock,
  signal: AbortSignal,
): Promise<Exclude<SignerAnswer, { is: 'signed' }> | { is: 'signed'; chain: IssuedChain }> {
  const { profile } = spec;
  const validity = validityFor(spec, notBefore);
  const publicKey = createPublicKey(privateKeyOf(key)).export({ type: 'spki', format: 'der' });
  const signHere = (ca?: CertificateAndKey): Certificate => signCertificate(profile, validity, key, ca);
  const answer = await signer.sign({ publicKey, profile, validity, signHere }, signal);
  if (answer.is !== 'signed') return answer;
  const chain = chainOf(answer, key);
  if (!chain)
    return {
      is: 'failed',
      problem: { reason: 'CannotSign', message: 'Its issuer has answered with a certificate for another key.' },
    };
  const problem = whyRefuse(chain, spec, clock.now());
  return problem ? { is: 'failed', problem } : { is: 'signed', chain };
}
