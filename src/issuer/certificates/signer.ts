// Finds what signs for an Issuer or a ClusterIssuer, or why nothing can.
import { SECOND } from '../../base/clock.ts';
import { quote, timestamp } from '../../base/text.ts';
import { keyOf, type NamespacedName } from '../../kube/names.ts';
import type { Contents } from '../stores/store.ts';
import { buildChain, certificatesIn, type Chain, endOf, isPremature } from './chain.ts';
import { claimantsOf } from './conflict.ts';
import { type Context, readSecret } from './context.ts';
import { claimsDependency, issuerDependency } from './inventory.ts';
import { keySpecOf } from './keys.ts';
import { CertificateError } from './problem.ts';
import { profileOf } from './profile.ts';
import type { Signer } from './reissue.ts';
import { type CertificateItem, describe, type IssuerItem, issuerKeyOf } from './resources.ts';
import { isExternal } from './spec.ts';
import { readPair } from './stored.ts';

const CERT_SIGN = 5;
/** Signing is done on the main thread, and takes too long with a larger key. */
const MAX_RSA = 8192;
const MAX_DEPTH = 8;
/** The objects of one manifest arrive within this time of each other. */
export const ARRIVAL = 3 * SECOND;

/** The CA in a `ca` issuer's Secret. `name` is the Secret's, for messages. */
export function readCa(name: string, { files }: Contents, now: number): Chain {
  const fix = "Put a CA's certificate in tls.crt and its key in tls.key.";
  const refuse = (fact: string, reason: 'ErrGetKeyPair' | 'ErrInvalidKeyPair' = 'ErrInvalidKeyPair'): never => {
    throw new CertificateError(reason, `Secret ${name} ${fact}`);
  };
  const certificates = certificatesIn(files['tls.crt']);
  const key = keySpecOf(files['tls.key'] ?? '');
  if (certificates.length === 0) refuse(`has no usable certificate in tls.crt. ${fix}`, 'ErrGetKeyPair');
  if (!key) return refuse(`has no unencrypted RSA, ECDSA or Ed25519 private key in tls.key. ${fix}`, 'ErrGetKeyPair');
  if (key.algorithm === 'RSA' && (key.size < 2048 || key.size > MAX_RSA))
    refuse(`has an RSA key of ${key.size} bits. Use a CA with 2048 to ${MAX_RSA}.`);
  const ca = readPair(files['tls.crt'], files['tls.key']);
  if (!ca) return refuse(`has a tls.key that is not the key of the first certificate in tls.crt. ${fix}`);
  const { isCa, keyUsages } = profileOf(ca);
  if (!isCa || (keyUsages.length > 0 && !keyUsages.includes(CERT_SIGN)))
    refuse('holds a certificate that is not a CA. If a Certificate issues it, set isCA: true there.');
  const chain = buildChain(ca, [...certificates.slice(1), ...certificatesIn(files['ca.crt'])]);
  if (now >= endOf(chain)) refuse(`holds a CA whose chain expired at ${timestamp(endOf(chain))}. Renew or replace it.`);
  if (isPremature(ca, now)) refuse(`holds a CA that is not valid before ${timestamp(ca.notBefore)}. Replace it.`);
  return chain;
}

/** The Certificate that issues a Secret, if one of ours does. */
function issuedBy(context: Context, secret: NamespacedName): CertificateItem | undefined {
  context.depend(claimsDependency(secret));
  const [certificate] = claimantsOf(context.inventory.certificates.naming(secret));
  return certificate && !isExternal(certificate.issuerRef) ? certificate : undefined;
}

function issuerOf(
  context: Context,
  certificate: Pick<CertificateItem, 'namespace' | 'issuerRef'>,
): IssuerItem | undefined {
  const key = issuerKeyOf(certificate);
  context.depend(issuerDependency(key));
  return context.inventory.issuers.byKey.get(key);
}

/** Follows an issuer's Secret to its Certificate and that one's issuer, up to the top. Throws if that leads in a circle. */
function rootSecretOf(context: Context, issuer: IssuerItem, own: NamespacedName): NamespacedName {
  const path = [describe(issuer)];
  let secret = own;
  for (let depth = 0; depth < MAX_DEPTH; depth++) {
    const certificate = issuedBy(context, secret);
    const above = certificate && issuerOf(context, certificate);
    if (!certificate || !above?.secret) return secret;
    const circle = path.includes(describe(above));
    path.push(describe(certificate), describe(above));
    if (circle) {
      const message = `An issuer depends on itself: ${path.join(' needs ')}. Give the CA's Certificate a selfSigned issuer.`;
      throw new CertificateError('ErrGetKeyPair', message);
    }
    secret = above.secret;
  }
  throw new CertificateError(
    'LimitExceeded',
    `There are more than ${MAX_DEPTH} CAs above this issuer. Shorten the chain.`,
  );
}

/** An Issuer reads only in its own namespace, and a ClusterIssuer only in `--cluster-resource-namespace`. */
export async function signerOf(context: Context, issuer: IssuerItem): Promise<Signer> {
  const { spec, secret } = issuer;
  if (spec.problem) throw new CertificateError(spec.problem.reason, spec.problem.message);
  if (spec.value.is === 'selfSigned' || !secret) return { is: 'selfSigned' };
  const rootSecret = rootSecretOf(context, issuer, secret);
  const { contents } = await readSecret(context, secret);
  if (!contents) {
    const certificate = issuedBy(context, secret);
    const where = issuer.kind === 'ClusterIssuer' ? ' The namespace is that of --cluster-resource-namespace.' : '';
    const fix = certificate
      ? `${describe(certificate)} has not been issued yet; its status says why.`
      : `Create it, or a Certificate with isCA: true that names it.${where}`;
    const expected = certificate !== undefined || context.clock.now() < issuer.createdAt + ARRIVAL;
    throw new CertificateError('ErrGetKeyPair', `Secret ${keyOf(secret)} does not exist. ${fix}`, expected);
  }
  const ca = readCa(keyOf(secret), contents, context.clock.now());
  const root = rootSecret === secret ? contents : (await readSecret(context, rootSecret)).contents;
  return { is: 'ca', ca, annotations: root?.annotations ?? {} };
}

/** The same for a Certificate's `issuerRef`, with the issuer's problem worded for the Certificate. */
export async function signerFor(context: Context, certificate: CertificateItem): Promise<Signer> {
  const { kind, name } = certificate.issuerRef;
  const issuer = issuerOf(context, certificate);
  if (!issuer) {
    const unlisted = kind === 'ClusterIssuer' && context.clusterIssuersUnlisted();
    const what = kind === 'ClusterIssuer' ? `ClusterIssuer ${quote(name)}` : `Issuer ${quote(name)} in this namespace`;
    const message = unlisted
      ? `${what} is not known: ${unlisted}`
      : `There is no ${what}. Create it, or correct spec.issuerRef.`;
    throw new CertificateError('IssuerNotFound', message, context.clock.now() < certificate.createdAt + ARRIVAL);
  }
  try {
    return await signerOf(context, issuer);
  } catch (error) {
    if (!(error instanceof CertificateError)) throw error;
    const reason = error.reason === 'Unsupported' ? error.reason : 'IssuerNotReady';
    throw new CertificateError(reason, `${describe(issuer)} is not ready. ${error.message}`, error.expected);
  }
}
