// Signs an approved CertificateRequest with one of our issuers, under the rules that hold for a Certificate.
import { bytesAt, KEY_SECRET } from '../../../api/certificate-request.ts';
import { IssuanceError, type IssuanceProblem } from '../../../api/problem.ts';
import { readRequestSpec, type RequestSpec } from '../../../api/request-spec.ts';
import { CERTIFICATE_NAME } from '../../../base/annotations.ts';
import { SECOND } from '../../../base/clock.ts';
import { quote } from '../../../base/text.ts';
import { isObjectName, keyOf, type NamespacedName } from '../../../kube/names.ts';
import { type KubeObject, SECRETS } from '../../../kube/resource.ts';
import { type Certificate, toBundle } from '../../../pki/certificate.ts';
import { type Profile, signPublicKey } from '../../../pki/sign.ts';
import { casOf, isReadable, MAX_CERTIFICATE_BYTES, signed, x509Of } from '../../lifecycle/chain.ts';
import { keySpecOf, publicKeyOf } from '../../lifecycle/keys.ts';
import { choosePathFrom, isOutside } from '../../lifecycle/outside.ts';
import { profileAskedBy } from '../../lifecycle/profile.ts';
import { validityFor } from '../../lifecycle/reissue.ts';
import { privilegesOf, wasGranted, whyNotPermitted } from '../../lifecycle/shared-ca.ts';
import { isBeyondGo, whyUnverifiable } from '../../lifecycle/verify.ts';
import type { Signer } from '../../signers/signer.ts';
import { pendingSecretOf, readStored } from '../../stores/decode-certificate.ts';
import { type IssuerContext, readSecret } from '../certificates/context.ts';
import { signerFor, trusterOf } from '../certificates/issuers.ts';
import { describe } from '../certificates/items.ts';
import type { RequestItem } from './items.ts';
import { withoutKey } from './outside-roots.ts';

/** `failed` is final. With a `fault`, a pending request is tried again with backoff. */
export type RequestResult =
  | { is: 'issued'; certificate: string; ca: string }
  | { is: 'pending'; message: string; recheckAt?: number; fault?: unknown }
  | { is: 'failed'; reason: string; message: string };

/** A CA's Secret may hold a whole public bundle. */
const MAX_ROOTS = 4;

function fail(reason: 'InvalidSpec' | 'CannotSign' | 'NotPermitted' | 'LimitExceeded', message: string): never {
  throw new IssuanceError(reason, message);
}

/** Whether the signer has refused this request, and is not merely out of order. */
function isFinal({ reason, fault }: IssuanceProblem): boolean {
  return reason === 'CannotSign' && !fault;
}

/** Not from the cache, which may still have the key of the request before this one. */
async function keyIn({ client, signal }: IssuerContext, secret: NamespacedName): Promise<Buffer> {
  return bytesAt((await client.get({ resource: SECRETS, ...secret }, { signal }))?.data, 'tls.key');
}

/**
 * What a request's Certificate was granted before is renewed, as it is without requests. Anyone can name a Certificate in the
 * annotation, so the request must also be for that Certificate's key, or its next one.
 */
async function isRenewal(
  context: IssuerContext,
  { metadata }: KubeObject,
  { csr }: RequestSpec,
  signer: Signer,
  privileges: string[],
): Promise<boolean> {
  const { namespace = '', annotations } = metadata;
  const name = annotations?.[CERTIFICATE_NAME] ?? '';
  const secret = context.inventory.certificates.byKey.get(keyOf({ namespace, name }))?.secret;
  if (!secret) return false;
  const { contents } = await readSecret(context, secret, true);
  const served = contents && readStored(contents, context.clock.now(), signer.ca?.chain.root).served;
  if (!wasGranted(privileges, namespace, served, signer.ca?.roots ?? [])) return false;
  const keys = await Promise.all([secret, pendingSecretOf(secret)].map((each) => keyIn(context, each)));
  return keys.some((key) => publicKeyOf(key)?.equals(csr.publicKey.der));
}

async function checkPermitted(
  context: IssuerContext,
  item: RequestItem,
  object: KubeObject,
  spec: RequestSpec,
  signer: Signer,
  profile: Profile,
): Promise<void> {
  const issuer = context.inventory.issuerOf(item, context.get);
  const privileges = privilegesOf(profile, item.namespace);
  const [first] = privileges;
  if (!signer.ca || !issuer || first === undefined) return;
  const truster = await trusterOf(context, issuer, signer.ca, item.namespace);
  if (truster && !(await isRenewal(context, object, spec, signer, privileges)))
    fail('NotPermitted', whyNotPermitted(first, item.namespace, describe(issuer), truster));
}

/** The private key for a `selfSigned` issuer. It signs only a request for that very key, so naming a Secret gains nothing. */
async function ownKeyOf(
  context: IssuerContext,
  { metadata }: KubeObject,
  { csr }: RequestSpec,
): Promise<string | RequestResult> {
  const secret = { namespace: metadata.namespace ?? '', name: metadata.annotations?.[KEY_SECRET] ?? '' };
  if (!isObjectName(secret.name))
    fail(
      'InvalidSpec',
      `A selfSigned issuer needs the request's key. Name its Secret in the annotation ${KEY_SECRET}.`,
    );
  let key = await keyIn(context, secret);
  if (!keySpecOf(key)) key = (await readSecret(context, secret)).contents?.files['tls.key'] ?? key;
  if (!keySpecOf(key))
    return {
      is: 'pending',
      message: `Secret ${quote(secret.name)} does not exist, or has no private key in tls.key. Put it there.`,
    };
  if (!publicKeyOf(key)?.equals(csr.publicKey.der))
    fail('CannotSign', `The key in Secret ${quote(secret.name)} is not that of spec.request. Make a request with it.`);
  return key.toString();
}

function checkSignable({ csr, duration }: RequestSpec): void {
  const { badSubject, nameConstraints } = csr;
  if (duration < SECOND) fail('InvalidSpec', 'spec.duration must be at least 1s.');
  if (badSubject) fail('InvalidSpec', `spec.request ${badSubject}.`);
  if (nameConstraints?.permitted.others || nameConstraints?.excluded.others)
    fail(
      'InvalidSpec',
      'spec.request constrains a kind of name that Go cannot. Keep to DNS names, addresses and URIs.',
    );
}

function checkAnswer(certificate: Certificate, { csr }: RequestSpec): void {
  if (certificate.pem.length > MAX_CERTIFICATE_BYTES)
    fail(
      'LimitExceeded',
      `The certificate would be larger than ${MAX_CERTIFICATE_BYTES / 1024} KiB. Give it fewer names.`,
    );
  if (certificate.unparsable) fail('CannotSign', `The certificate ${certificate.unparsable}.`);
  if (!x509Of(certificate).publicKey.der.equals(csr.publicKey.der))
    fail('CannotSign', 'Its issuer has answered with a certificate for another key.');
}

/** An outside CA may send several paths, in any order. */
function casAmong(certificate: Certificate, cas: readonly Certificate[], now: number): Certificate[] {
  const chain = choosePathFrom(withoutKey(certificate), cas.filter(isReadable), {}, now);
  return chain
    ? casOf(chain)
    : fail('CannotSign', 'Its issuer has answered with a CA that did not sign the certificate.');
}

/** `status.ca` has the roots of its CA's `ca.crt`, so that the next one is known before it signs. */
function issued(certificate: Certificate, cas: readonly Certificate[], { ca }: Signer): RequestResult {
  const roots = ca && ca.roots.length <= MAX_ROOTS ? ca.roots : [cas.at(-1) ?? certificate];
  const chain = [certificate, ...cas.filter((each) => !signed(each, each))];
  return { is: 'issued', certificate: toBundle(chain), ca: toBundle(roots) };
}

async function ask(
  context: IssuerContext,
  item: RequestItem,
  object: KubeObject,
  signer: Signer,
): Promise<RequestResult> {
  const { clock, client, signal } = context;
  const { value: spec, problem } = readRequestSpec(object.spec);
  if (!spec) return { is: 'failed', ...problem };
  checkSignable(spec);
  const { hash, keyId } = item.order ?? {};
  const profile = { ...profileAskedBy(spec), hash, subjectKeyId: keyId ? Buffer.from(keyId, 'hex') : undefined };
  await checkPermitted(context, item, object, spec, signer, profile);
  const ownKey = signer.makesRoots ? await ownKeyOf(context, object, spec) : '';
  if (typeof ownKey !== 'string') return ownKey;

  const publicKey = spec.csr.publicKey.der;
  const validity = validityFor(spec, Math.min(clock.now(), client.serverTime() ?? Infinity));
  const answer = await signer.sign(
    {
      publicKey,
      profile,
      validity,
      // Two requests for one key and the same names each get a certificate of their own.
      replaces: item.uid,
      csr: () => spec.pem,
      signHere: (ca, issuerUrls) =>
        signPublicKey({ ...profile, issuerUrls }, validity, publicKey, ca?.key ?? ownKey, ca),
    },
    signal,
  );
  if (answer.is === 'pending') return answer;
  if (answer.is === 'failed') return { ...answer.problem, is: isFinal(answer.problem) ? 'failed' : 'pending' };
  const { certificate } = answer;
  checkAnswer(certificate, spec);
  const cas = isOutside(signer) ? casAmong(certificate, answer.cas, clock.now()) : answer.cas;
  // A Certificate judges the answer itself, and under a CA that Go refuses takes it only as a renewal.
  const why = item.order && isBeyondGo(cas) ? undefined : whyUnverifiable(certificate, cas);
  if (why) fail('CannotSign', `The certificate would not verify: it ${why}`);
  return issued(certificate, cas, signer);
}

/** `mayAskOutside` is false while the approval has yet to be stored. Then only what is signed in this process is. */
export async function signRequest(
  context: IssuerContext,
  item: RequestItem,
  object: KubeObject,
  mayAskOutside: boolean,
): Promise<RequestResult | undefined> {
  const { value: signer, problem } = await signerFor(context, item);
  if (!signer) return { is: 'pending', ...problem };
  if (!mayAskOutside && isOutside(signer)) return undefined;
  try {
    return await ask(context, item, object, signer);
  } catch (error) {
    if (error instanceof IssuanceError) return { is: 'failed', ...error.problem };
    throw error;
  }
}
