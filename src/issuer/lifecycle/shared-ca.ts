// Every namespace may use a ClusterIssuer. While the API server trusts its CA, it must not let one pose as another. Pure.
import { TRUSTED_NAMESPACES } from '../../api/issuer.ts';
import { quote } from '../../base/text.ts';
import type { Certificate } from '../../pki/certificate.ts';
import type { Profile } from '../../pki/sign.ts';
import { casOf, type IssuedChain, signed, x509Of } from './chain.ts';
import { profileOf } from './profile.ts';
import { whyUnverifiable } from './verify.ts';

/** Gives the label before `.svc`, which is the namespace, or a wildcard. */
const SERVICE_NAME = /([^.]*)\.svc(?:\.cluster\.local)?\.?$/;

/** Whether a certificate in a bundle makes one of these CAs trusted: it has that CA's key, or has signed it. */
export function vouchesFor(held: Certificate, cas: readonly Certificate[]): boolean {
  return cas.some((ca) => x509Of(ca).publicKey.der.equals(x509Of(held).publicKey.der) || signed(held, ca));
}

/** The parts of a profile with which a namespace could pose as another's Service. */
export function privilegesOf({ isCa, dnsNames, subject }: Profile, namespace: string): string[] {
  const names = [...dnsNames, ...(subject.commonName ?? [])].map((name) => name.toLowerCase());
  const foreign = names.filter((name) => (SERVICE_NAME.exec(name)?.[1] ?? namespace) !== namespace);
  return [...(isCa ? ['isCA'] : []), ...foreign];
}

/**
 * Whether one of the issuer's `roots`, past or present, has granted all of those to what is served. The tenant can
 * write anything into its Secret, so only signatures count.
 */
export function wasGranted(
  privileges: readonly string[],
  namespace: string,
  served: IssuedChain | undefined,
  roots: readonly Certificate[],
): boolean {
  if (!served || !roots.some(({ sha256 }) => sha256 === served.root.sha256)) return false;
  const granted = new Set(privilegesOf(profileOf(served.leaf), namespace));
  return privileges.every((each) => granted.has(each)) && !whyUnverifiable(served.leaf, casOf(served));
}

/** The cause and the fix. `truster` is an object that trusts the issuer's CA. */
export function whyNotPermitted(privilege: string, namespace: string, issuer: string, truster: string): string {
  const what = privilege === 'isCA' ? 'a CA (isCA)' : `${quote(privilege)}, a name of another namespace`;
  return (
    `${truster} trusts the CA of ${issuer}, so that issuer does not sign ${what}. Take that out of the spec, or use ` +
    `an Issuer of your own; or have an administrator add ${namespace} to the ClusterIssuer's annotation ${TRUSTED_NAMESPACES}.`
  );
}
