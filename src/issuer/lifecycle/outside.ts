// A certificate from a CA outside this process, such as Vault. That CA chooses the subject, the usages and the lifetime, and
// may add names. Comparing those with the spec would reissue for ever, so the Secret records what was asked for. Pure.
import { createHash } from 'node:crypto';
import type { CertificateSpec } from '../../api/certificate-spec.ts';
import type { Certificate } from '../../pki/certificate.ts';
import type { CertificateAndKey } from '../../pki/certificate-and-key.ts';
import type { Signer } from '../signers/signer.ts';
import { ASKED } from '../stores/decode-certificate.ts';
import { casOf, endOf, type IssuedChain, isUsable, pathsFrom, signed } from './chain.ts';
import { distrustedIn } from './distrust.ts';
import { isSameKind, keySpecOf } from './keys.ts';
import { fulfilsOptionalNames, optionalNames } from './optional-names.ts';
import { profileOf } from './profile.ts';
import { whyUnverifiable } from './verify.ts';

const NAMES = ['dnsNames', 'ipAddresses', 'uris', 'emailAddresses'] as const;

export function isOutside({ ca, makesRoots }: Signer): boolean {
  return !ca && !makesRoots;
}

/** A digest of all that the spec asks of a CA. */
export function askedFor({ duration, key, keyEncoding, profile }: CertificateSpec): string {
  const { subject, isCa, keyUsages, extendedKeyUsages, hash } = profile;
  const attributes = Object.entries(subject).filter(([, values]) => values.length > 0);
  const names = NAMES.map((field) => profile[field].toSorted());
  const rest = [duration, key.algorithm, key.size, keyEncoding, isCa, keyUsages, extendedKeyUsages.toSorted(), hash];
  const all = JSON.stringify([attributes.sort(), names, optionalNames(profile), rest]);
  return ASKED + createHash('sha256').update(all).digest('hex').slice(0, 16);
}

/**
 * The fields of the spec that no CA may leave out: a certificate without them is of no use, or allows too much. With
 * `noOthers`, a name that the spec lacks counts too, unless it has only moved between the common name and the DNS names.
 */
export function shortfalls(spec: CertificateSpec, certificate: CertificateAndKey, noOthers = false): string[] {
  const [wanted, found] = [spec.profile, profileOf(certificate)];
  const lower = (names: readonly string[] = []): string[] => names.map((name) => name.toLowerCase());
  const has = (all: readonly string[], some: readonly string[]): boolean => some.every((each) => all.includes(each));
  const [commonName, itsName] = [lower(wanted.subject.commonName), lower(found.subject.commonName)];
  const fulfils = (field: (typeof NAMES)[number]): boolean => {
    const spell = (names: readonly string[]): readonly string[] => (field === 'uris' ? names : lower(names));
    const [asked, given] = [spell(wanted[field]), spell(found[field])];
    return has(given, asked) && (!noOthers || has([...asked, ...commonName], given));
  };
  const { otherNames, nameConstraints } = fulfilsOptionalNames(found, wanted, false);
  const fulfilled = {
    commonName:
      has([...itsName, ...lower(found.dnsNames)], commonName) &&
      (!noOthers || has([...commonName, ...lower(wanted.dnsNames), ...wanted.ipAddresses], itsName)),
    ...Object.fromEntries(NAMES.map((field) => [field, fulfils(field)])),
    otherNames,
    nameConstraints,
    isCA: found.isCa === wanted.isCa,
    privateKey: isSameKind(keySpecOf(certificate.key), spec.key),
  };
  return Object.entries(fulfilled).flatMap(([field, isFulfilled]) => (isFulfilled ? [] : [`spec.${field}`]));
}

/**
 * Of the paths through what a CA has sent, in any order: one that works, and of those the one that lasts longest. Then the
 * root that is served wins, so that a cross-signed CA does not make clients change roots. Undefined if none of `cas` signed it.
 */
export function choosePathFrom(
  leaf: CertificateAndKey,
  cas: readonly Certificate[],
  { served, distrusted = [] }: { served?: IssuedChain; distrusted?: readonly string[] },
  now: number,
): IssuedChain | undefined {
  const ranked = [...pathsFrom(leaf, cas)].map((path) => ({
    path,
    works: isUsable(path, now) && !distrustedIn(path, distrusted) && !whyUnverifiable(leaf, casOf(path)),
    isServed: path.root.sha256 === served?.root.sha256,
    isComplete: signed(path.root, path.root),
  }));
  const [best] = ranked.sort(
    (a, b) =>
      Number(b.works) - Number(a.works) ||
      endOf(b.path) - endOf(a.path) ||
      Number(b.isServed) - Number(a.isServed) ||
      Number(b.isComplete) - Number(a.isComplete),
  );
  return best && (cas.length === 0 || best.isComplete || casOf(best.path).length > 0) ? best.path : undefined;
}
