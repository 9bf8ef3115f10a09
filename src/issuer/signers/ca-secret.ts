// The CA in a `ca` issuer's Secret. Pure.
import { IssuanceError, type IssuanceWarning } from '../../api/problem.ts';
import { CERT_SIGN } from '../../api/usages.ts';
import { DISTRUST } from '../../base/annotations.ts';
import { timestamp } from '../../base/text.ts';
import { type Certificate, distinct, without } from '../../pki/certificate.ts';
import { readSourceData, type SourceData } from '../../pki/source-data.ts';
import { nameIn } from '../../pki/verify/errors.ts';
import { refusedSignature } from '../../pki/verify/signature.ts';
import {
  casOf,
  certificatesIn,
  choosePath,
  endOf,
  isReadable,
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

/** These bytes are never served, so they are read as people store them, like a source of the injector. */
function readFile({ files }: Contents, name: string): SourceData {
  return readSourceData(files[name]?.subarray(0, MAX_PEM_BYTES) ?? Buffer.of());
}

function readableIn(contents: Contents, name: string): Certificate[] {
  return readFile(contents, name).certificates.filter(isReadable);
}

/** Why a chain cannot be followed above its top, if that has a signer, and a signature that Go refuses. */
function whyCutShort({ root }: IssuedChain): string | undefined {
  const top = x509Of(root);
  return top.issuer.der.equals(top.subject.der) ? undefined : refusedSignature(top)?.why;
}

/** Every path from the CA to a root, and what else its Secret trusts. */
function readPaths(name: string, contents: Contents): { paths: IssuedChain[]; published: Certificate[] } {
  const { files } = contents;
  const fix = "Put a CA's certificate in tls.crt and its key in tls.key.";
  const refuse = (fact: string, reason: 'ErrGetKeyPair' | 'ErrInvalidKeyPair' = 'ErrInvalidKeyPair'): never => {
    throw new IssuanceError(reason, `Secret ${name} ${fact}`);
  };
  const {
    certificates: [first],
    error,
  } = readFile(contents, 'tls.crt');
  if (!first && error) refuse(`has a tls.crt that ${error}.`, 'ErrGetKeyPair');
  const flaw = first?.unparsable ?? first?.unusableKey;
  if (flaw) refuse(`holds a certificate that ${flaw}.`);
  const [sent, published] = [readableIn(contents, 'tls.crt'), readableIn(contents, 'ca.crt')];
  const key = keySpecOf(files['tls.key'] ?? '');
  if (sent.length === 0) refuse(`has no usable certificate in tls.crt. ${fix}`, 'ErrGetKeyPair');
  if (!key) return refuse(`has no unencrypted RSA, ECDSA or Ed25519 private key in tls.key. ${fix}`, 'ErrGetKeyPair');
  if (key.algorithm === 'RSA' && (key.size < 2048 || key.size > MAX_RSA))
    refuse(`has an RSA key of ${key.size} bits. Use a CA with 2048 to ${MAX_RSA}.`);
  const pair = readPair(first && Buffer.from(first.pem), files['tls.key']);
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
  // Go trusts the top of a chain that is cut short. Other clients go on to the root.
  const above = whyCutShort(ca) ? readableIn(contents, 'tls.crt') : [];
  const roots = distinct([ca.root, ...without([...published, ...above], [ca.leaf, ...ca.intermediates])]);
  return { chain: ca, roots, added, left, cross, distrusted, leftOut };
}

export function leftOutWarning(chain: IssuedChain, [other]: readonly Certificate[]): IssuanceWarning | undefined {
  const { root } = chain;
  const why = whyCutShort(chain);
  if (why) {
    const message =
      `Its CA ${nameIn(root.subject)} ${why}. So the path to ${nameIn(x509Of(root).issuer.text)} is left out, and ` +
      'clients must trust that CA itself, which is first in ca.crt. Have it signed again with SHA-256.';
    return { reason: 'PathLeftOut', message };
  }
  if (!other) return undefined;
  const message =
    `Its Secret also has ${nameIn(other.subject)} as signed by ${nameIn(x509Of(other).issuer.text)}. That path is ` +
    `left out: certificates come with the first valid one, to ${nameIn(root.subject)}, so clients must trust that. ` +
    'To use the other, put it first in tls.crt. To end this warning, take out the one that you do not need.';
  return { reason: 'PathLeftOut', message };
}
