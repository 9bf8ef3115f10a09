// Reads a certificate signing request (PKCS#10), and takes what Go and cert-manager take.
// node-forge takes only those with RSA keys.
import { createPublicKey, verify } from 'node:crypto';
import { blocksOf } from '../field.ts';
import { checkSignature, refusedKey, refusedSignature } from '../verify/signature.ts';
import { type Algorithm, readAlgorithm } from './algorithm.ts';
import { CONSTRUCTED, DerError, DerReader, OCTET_STRING, SEQUENCE, SET } from './der-reader.ts';
import { type Extensions, readExtension } from './extensions.ts';
import { type Name, readName } from './name.ts';
import { NEW_KEY, type PublicKey, readPublicKey } from './public-key.ts';

/** In PEM. cert-manager reads 36,500 bytes by default. */
export const MAX_CSR_BYTES = 64 * 1024;
export const EXTENSION_REQUEST = '1.2.840.113549.1.9.14';

/** Its signature has been verified. Of its extensions, only those that can reach a certificate are read. */
export interface Csr extends Partial<
  Pick<Extensions, 'altNames' | 'basicConstraints' | 'nameConstraints' | 'keyUsage' | 'extendedKeyUsage'>
> {
  subject: Name;
  publicKey: PublicKey;
  criticalNameConstraints: boolean;
  /** Why Go could not parse a certificate with this subject. */
  badSubject?: string;
}

/** It completes a sentence whose subject is the request. */
export class CsrError extends Error {}

const NAME_CONSTRAINTS = '2.5.29.30';
const READ = ['2.5.29.15', '2.5.29.17', '2.5.29.19', NAME_CONSTRAINTS, '2.5.29.37'];
/** Go still takes SHA-1 on a request. It proves possession of the key, and reaches no certificate. */
const SHA_1 = new Map([
  ['1.2.840.113549.1.1.5', 'rsa'],
  ['1.3.14.3.2.29', 'rsa'],
  ['1.2.840.10045.4.1', 'ecdsa'],
]);
const BEGIN = '-----BEGIN ';
const MAKE_ONE = 'Make one with "openssl req -new", and give its PEM in base64';

function refuse(why: string): never {
  throw new CsrError(why);
}

/**
 * The first block, whatever its label. An approver must have judged the very request that is signed, and each version of Go
 * skips other damaged blocks, so a damaged first block is refused.
 */
function derIn(pem: Buffer): Buffer {
  const [before = '', first = '', second] = pem.toString('latin1').split(BEGIN, 3);
  const [block] = before === '' || before.endsWith('\n') ? blocksOf(BEGIN + first) : [];
  const endsItsLine = second === undefined || /\n-----END [^\n]*\n/.test(first);
  return block && endsItsLine ? block.der : refuse(`is not PEM. ${MAKE_ONE}`);
}

function readAttributes(attributes: DerReader | undefined): Omit<Csr, 'subject' | 'publicKey'> {
  const found = { criticalNameConstraints: false };
  const seen = new Set<string>();
  attributes?.each((list) => {
    const attribute = list.read(SEQUENCE);
    const values = attribute.oid() === EXTENSION_REQUEST ? attribute.read(SET) : undefined;
    values?.optional(SEQUENCE)?.each((extensions) => {
      const extension = extensions.read(SEQUENCE);
      const [oid, critical, value] = [extension.oid(), extension.flag(), extension.read(OCTET_STRING)];
      if (seen.has(oid)) refuse(`has the extension ${oid.slice(0, 60)} twice. Make it again with one`);
      seen.add(oid);
      if (READ.includes(oid)) Object.assign(found, readExtension(oid, value));
      if (oid === NAME_CONSTRAINTS) found.criticalNameConstraints = critical;
    });
    // Go skips the whole attribute if a later value is damaged. An approver would then not see these names.
    values?.each((others) => others.read());
  });
  return found;
}

function checkPossession(
  publicKey: PublicKey,
  signed: Buffer,
  signatureAlgorithm: Algorithm,
  signature: { bytes: Buffer; unused: number },
): void {
  const key = publicKey.type === 'ml-dsa' ? 'an ML-DSA key' : refusedKey(publicKey, Infinity);
  if (key) refuse(`has ${key}. Make it again with ${NEW_KEY}`);
  let isValid: boolean | undefined;
  if (SHA_1.get(signatureAlgorithm.oid) === publicKey.type) {
    try {
      isValid = verify(
        'sha1',
        signed,
        createPublicKey({ key: publicKey.der, format: 'der', type: 'spki' }),
        signature.bytes,
      );
    } catch {
      isValid = false;
    }
  } else {
    const refused = refusedSignature({ signatureAlgorithm });
    if (refused) refuse(`${refused.why}. Make it again (${refused.how})`);
    isValid = checkSignature({ signed, signatureAlgorithm, signature }, { publicKey });
  }
  if (!isValid) refuse('is not signed by its own key. Make it again');
}

function read(der: Buffer): Csr {
  const whole = new DerReader(der, refuse);
  const request = whole.read(SEQUENCE);
  whole.end();
  const body = request.read(SEQUENCE);
  const [algorithm, signature] = [readAlgorithm(request), request.bits()];
  body.integer();
  // Go is stricter with the subject of a certificate than with that of a request.
  let badSubject: string | undefined;
  const subject = readName(new DerReader(body.read(SEQUENCE).element, (why) => (badSubject ??= why)));
  const publicKey = readPublicKey(body);
  const extensions = readAttributes(body.optional(CONSTRUCTED));
  checkPossession(publicKey, body.element, algorithm, signature);
  return { subject, publicKey, badSubject, ...extensions };
}

/** Throws a CsrError, and nothing else. Its message quotes nothing, since a private key may have been given by mistake. */
export function parseCsr(pem: Buffer): Csr {
  if (pem.length > MAX_CSR_BYTES) refuse(`is larger than ${MAX_CSR_BYTES / 1024} KiB. Give it fewer names`);
  try {
    return read(derIn(pem));
  } catch (error) {
    if (error instanceof DerError) refuse(`is not a certificate signing request. ${MAKE_ONE}`);
    throw error;
  }
}
