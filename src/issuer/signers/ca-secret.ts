// The CA in a `ca` issuer's Secret. Pure.
import { IssuanceError, type IssuanceWarning } from '../../api/problem.ts';
import { CERT_SIGN } from '../../api/usages.ts';
import { DISTRUST } from '../../base/annotations.ts';
import { timestamp } from '../../base/text.ts';
import { type Certificate, distinct, without } from '../../pki/certificate.ts';
import { readField } from '../../pki/field.ts';
import { nameIn } from '../../pki/verify/errors.ts';
import {
  casOf,
  certificatesIn,
  choosePath,
  endOf,
  isSameCa,
  type IssuedChain,
  MAX_PEM_BYTES,
  pathsFrom,
  signed,
  startOf,
  x509Of,
} from '../lifecycle/chain.ts';
import { distrustedIn } from '../lifecycle/distrust.ts';
import { keySpecOf } from '../lifecycle/keys.ts';
import { profileOf } from '../lifecycle/profile.ts';
import { CROSS_FILE, readPair, readState, STATE } from '../stores/decode-certificate.ts';
import { readDistrusted } from '../stores/rotation-request.ts';
import type { Contents } from '../stores/store.ts';
import type { HeldCa, Lineage } from './signer.ts';

/** Signing is done on the main thread, and takes too long with a larger key. */
const MAX_RSA = 8192;
/** One CA may have a certificate from each of this many signers. */
const MAX_SIGNERS = 4;

const parsed = new WeakMap<Contents, ReturnType<typeof readPaths>>();

/** Every path from the CA to a root, and what else its Secret trusts. */
function readPaths(name: string, { files }: Contents): { paths: IssuedChain[]; published: Certificate[] } {
  const fix = "Put a CA's certificate in tls.crt and its key in tls.key.";
  const refuse = (fact: string, reason: 'ErrGetKeyPair' | 'ErrInvalidKeyPair' = 'ErrInvalidKeyPair'): never => {
    throw new IssuanceError(reason, `Secret ${name} ${fact}`);
  };
  const [first] = readField(files['tls.crt']?.subarray(0, MAX_PEM_BYTES) ?? Buffer.of()).certificates;
  const flaw = first?.unparsable ?? first?.unusableKey;
  if (flaw) refuse(`holds a certificate that ${flaw}.`);
  const [sent, published] = [certificatesIn(files['tls.crt']), certificatesIn(files['ca.crt'])];
  const key = keySpecOf(files['tls.key'] ?? '');
  if (sent.length === 0) refuse(`has no usable certificate in tls.crt. ${fix}`, 'ErrGetKeyPair');
  if (!key) return refuse(`has no unencrypted RSA, ECDSA or Ed25519 private key in tls.key. ${fix}`, 'ErrGetKeyPair');
  if (key.algorithm === 'RSA' && (key.size < 2048 || key.size > MAX_RSA))
    refuse(`has an RSA key of ${key.size} bits. Use a CA with 2048 to ${MAX_RSA}.`);
  const pair = readPair(files['tls.crt'], files['tls.key']);
  if (!pair) return refuse(`has a tls.key that is not the key of the first certificate in tls.crt. ${fix}`);
  const { isCa, keyUsages } = profileOf(pair);
  if (!isCa || (keyUsages.length > 0 && !keyUsages.includes(CERT_SIGN)))
    refuse('holds a certificate that is not a CA. If a Certificate issues it, set isCA: true there.');

  const own = distinct(sent.filter((each) => isSameCa(each, pair))).slice(0, MAX_SIGNERS);
  const above = [...without(sent, own), ...published];
  return { paths: own.flatMap((each) => [...pathsFrom({ ...pair, ...each }, above)]), published };
}

/** `name` is the Secret's, for messages. `distrustedElsewhere` adds to what the Secret itself distrusts. */
export function readCa(
  name: string,
  contents: Contents,
  distrustedElsewhere: readonly string[],
  now: number,
): Omit<HeldCa, keyof Lineage> {
  const { paths: all, published } = parsed.get(contents) ?? readPaths(name, contents);
  parsed.set(contents, { paths: all, published });
  const distrusted = [...new Set([...readDistrusted(contents.annotations), ...distrustedElsewhere])];
  const paths = all.filter((path) => !distrustedIn(path, distrusted));
  if (paths.length === 0) {
    const message =
      `Secret ${name} holds a CA that ${DISTRUST} names, or has named, so it does not sign. Replace it. If that was a ` +
      'mistake, take it out of that annotation, here and on the Secrets under it, and create the issuer again.';
    throw new IssuanceError('ErrInvalidKeyPair', message);
  }
  const ca = choosePath(paths, now);
  if (now >= endOf(ca)) {
    const message = `Secret ${name} holds a CA whose chain expired at ${timestamp(endOf(ca))}. Renew or replace it.`;
    throw new IssuanceError('ErrInvalidKeyPair', message);
  }
  if (now < startOf(ca)) {
    const message = `Secret ${name} holds a CA that is not valid before ${timestamp(startOf(ca))}. Wait, or replace it.`;
    throw new IssuanceError('ErrInvalidKeyPair', message, { recheckAt: startOf(ca) });
  }
  const onAnyPath = distinct(paths.flatMap(({ leaf, intermediates }) => [leaf, ...intermediates]));
  const leftOut = without(onAnyPath, [ca.leaf, ...casOf(ca)]).filter((each) => !signed(each, each));
  const { added = {}, left = [] } = readState(contents.annotations[STATE]) ?? {};
  const cross = certificatesIn(contents.files[CROSS_FILE]);
  const roots = distinct([ca.root, ...without(published, [ca.leaf, ...ca.intermediates])]);
  return { chain: ca, roots, added, left, cross, distrusted, leftOut };
}

export function leftOutWarning({ root }: IssuedChain, [other]: readonly Certificate[]): IssuanceWarning | undefined {
  if (!other) return undefined;
  const message =
    `Its Secret also has ${nameIn(other.subject)} as signed by ${nameIn(x509Of(other).issuer.text)}. That path is ` +
    `left out: certificates come with the first valid one, to ${nameIn(root.subject)}, so clients must trust that. ` +
    'To use the other, put it first in tls.crt. To end this warning, take out the one that you do not need.';
  return { reason: 'PathLeftOut', message };
}
