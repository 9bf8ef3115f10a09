// What can be wrong with one certificate, wherever it stands in a chain.
import { quote, timestamp } from '../../base/text.ts';
import { type Certificate, whyRefused } from '../certificate.ts';
import { NEW_KEY } from '../parse/public-key.ts';
import { GO_1_22, GO_1_24, GO_1_27, MAYBE_GO_1_27 } from '../parse/releases.ts';
import type { X509 } from '../parse/x509.ts';
import { isUnusualRsa, refusedKey } from './signature.ts';

export interface VerifyError {
  code: 'UnknownAuthority' | 'NameMismatch' | 'ServingExpired' | 'UnusableCertificate';
  /** It completes a sentence whose subject is the certificate. */
  text: string;
  /** A sentence of its own. */
  fix: string;
}

/** A certificate with all its fields. They are read for one verification, and not kept. */
export interface Parsed extends X509 {
  certificate: Certificate;
}

const SERVER_AUTH = '1.3.6.1.5.5.7.3.1';
const ANY_USAGE = '2.5.29.37.0';
const MAX_SHOWN = 5;

export function nameIn(name: string | undefined): string {
  return name ? quote(name) : '(no name)';
}

export function someOf(items: readonly string[]): string {
  return `${items.slice(0, MAX_SHOWN).join(', ')}${items.length > MAX_SHOWN ? ' and more' : ''}`;
}

export function unusable(text: string, fix: string): VerifyError {
  return { code: 'UnusableCertificate', text: `${text}.`, fix: `${fix}.` };
}

export function untrusted(text: string, fix: string): VerifyError {
  return { code: 'UnknownAuthority', text: `${text}.`, fix: `${fix}.` };
}

/** Turns an error of another certificate into one of the leaf, such as `depends on "CN=root", which has ...`. */
export function through(verb: string, { subject }: Certificate, error: VerifyError): VerifyError {
  const fix = error.fix.replace(/^Make it /, 'Make that certificate ');
  return { ...error, text: `${verb} ${nameIn(subject)}, which ${error.text}`, fix };
}

export function parseError(certificate: Certificate, kubernetesMinor: number): VerifyError | undefined {
  const { unparsable, refusedByNewer } = certificate;
  const why =
    (unparsable && whyRefused(certificate, kubernetesMinor)) ??
    (refusedByNewer && kubernetesMinor >= refusedByNewer.fromMinor ? refusedByNewer.why : undefined);
  if (why === undefined) return undefined;
  const [text = '', fix = ''] = why.split(/\. (?=Make it )/);
  return unusable(text, fix);
}

/** Set where the verdict depends on the Go release that built the API server, which its minor version does not tell. */
export function dependsOnBuild(
  { refusedByNewer, largePolicyId, publicKey, subject, certificate }: Parsed,
  kubernetesMinor: number,
): string | undefined {
  const { fromMinor = 0, maybeFromMinor = 0, why = '' } = refusedByNewer ?? {};
  const mayNeedNewer = certificate.needsNewerGo && !whyRefused(certificate, kubernetesMinor);
  const newer = publicKey.type === 'ml-dsa' ? 'has an ML-DSA key' : 'has a name in an unusual ASN.1 type';
  if (mayNeedNewer && kubernetesMinor === Infinity)
    return `may be refused: ${nameIn(subject.text)} ${newer}, which needs Kubernetes 1.${GO_1_27}.`;
  const what = [
    mayNeedNewer && kubernetesMinor < GO_1_27 && newer,
    kubernetesMinor >= maybeFromMinor && kubernetesMinor < fromMinor && why.split(', which')[0],
    largePolicyId && kubernetesMinor < GO_1_22 && 'has a policy identifier with a very large part',
    isUnusualRsa(publicKey) && kubernetesMinor < GO_1_24 && 'has an unusual RSA exponent or modulus',
  ].find(Boolean);
  if (!what) return undefined;
  return `may be refused: ${nameIn(subject.text)} ${what}, which only some builds of Kubernetes 1.${kubernetesMinor} accept.`;
}

export function keyError({ publicKey }: X509, kubernetesMinor: number): VerifyError | undefined {
  if (publicKey.type === 'ml-dsa' && kubernetesMinor < MAYBE_GO_1_27)
    return unusable(
      `has an ML-DSA key, which Kubernetes can use only from 1.${GO_1_27}`,
      `Make it again with ${NEW_KEY}`,
    );
  const key = refusedKey(publicKey, kubernetesMinor);
  return key ? unusable(`has ${key}, which Go cannot use`, `Make it again with ${NEW_KEY}`) : undefined;
}

export function dateError({ notBefore, notAfter }: X509, now: number, renew: string): VerifyError | undefined {
  if (now > notAfter) return { code: 'ServingExpired', text: `expired at ${timestamp(notAfter)}.`, fix: renew };
  if (now >= notBefore) return undefined;
  return {
    code: 'ServingExpired',
    text: `is not valid until ${timestamp(notBefore)}.`,
    fix: "Check its issuer's clock.",
  };
}

export function criticalExtensionError({ unhandledCritical }: X509): VerifyError | undefined {
  if (unhandledCritical === undefined) return undefined;
  const text = /^\d/.test(unhandledCritical)
    ? `has the critical extension ${unhandledCritical}, which Go does not know`
    : `has a critical ${unhandledCritical} extension with a kind of name that Go does not know, such as dirName`;
  return untrusted(text, 'Make it again without that extension, or without "critical" on it');
}

/** Go applies a CA's extended key usage to all that the CA signs. */
export function usageError({ extendedKeyUsage: usages }: X509): VerifyError | undefined {
  if (usages.length === 0 || usages.includes(SERVER_AUTH) || usages.includes(ANY_USAGE)) return undefined;
  return untrusted('has an extended key usage without "server auth"', 'Make it again with that usage');
}
