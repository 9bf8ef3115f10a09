// Java's own keystore format, JKS version 2, laid out as cert-manager does. Loaded only for those who ask for it.
// jks-js can only read it.
import { createHash, randomBytes } from 'node:crypto';
import type { Certificate } from '../../pki/certificate.ts';
import * as der from '../../pki/der.ts';
import { derOf, x509Of } from '../lifecycle/chain.ts';

/** A private key in PKCS#8 DER, with its certificate and those that are sent with it. */
export interface JksKey {
  alias: string;
  key: Buffer;
  chain: readonly Certificate[];
}

const MAGIC = 0xfeedfeed;
const VERSION = 2;
const [KEY_ENTRY, TRUSTED_ENTRY] = [1, 2];
const KEY_PROTECTOR = '1.3.6.1.4.1.42.2.17.1.1';
/** The format mixes these words into the digest that ends a file. */
const WHITENER = Buffer.from('Mighty Aphrodite');
const SHA1_BYTES = 20;
const DATE_BYTES = 8;

function sha1(password: string, ...parts: Buffer[]): Buffer {
  return createHash('sha1').update(Buffer.from(password, 'utf16le').swap16()).update(Buffer.concat(parts)).digest();
}

function int32(value: number): Buffer {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32BE(value);
  return bytes;
}

function sized(bytes: Buffer): Buffer {
  return Buffer.concat([int32(bytes.length), bytes]);
}

/** As Java's `writeUTF`, which encodes each UTF-16 unit by itself, and NUL in two bytes. */
function javaString(text: string): Buffer {
  const bytes = text.split('').flatMap((unit) => {
    const code = unit.charCodeAt(0);
    if (code > 0 && code < 0x80) return [code];
    const last = 0x80 | (code & 0x3f);
    return code < 0x800 ? [0xc0 | (code >> 6), last] : [0xe0 | (code >> 12), 0x80 | ((code >> 6) & 0x3f), last];
  });
  return Buffer.from([bytes.length >> 8, bytes.length & 0xff, ...bytes]);
}

/** The key is XORed with a chain of digests that starts at the salt. */
function protect(key: Buffer, password: string, salt: Buffer): Buffer {
  let block = salt;
  const masked = key.map((byte, index) => {
    if (index % SHA1_BYTES === 0) block = sha1(password, block);
    return byte ^ block.readUInt8(index % SHA1_BYTES);
  });
  const algorithm = der.sequence(der.oid(KEY_PROTECTOR), der.NULL);
  return der.encode(der.sequence(algorithm, der.octets(Buffer.concat([salt, masked, sha1(password, key)]))));
}

function encodeCertificate({ pem }: Certificate): Buffer {
  return Buffer.concat([javaString('X509'), sized(derOf(pem))]);
}

/** An entry is its head, its date of creation, and its body. */
interface Entry {
  head: Buffer;
  created: number;
  body: (salt: Buffer) => Buffer;
}

/** The roots are `ca`, `ca-1`, `ca-2` and so on. An entry dates from its certificate, so a truststore never varies. */
function entriesOf(roots: readonly Certificate[], password: string, own?: JksKey): Entry[] {
  const entry = (type: number, alias: string, [first]: readonly Certificate[], body: Entry['body']): Entry => ({
    head: Buffer.concat([int32(type), javaString(alias)]),
    created: first ? x509Of(first).notBefore : 0,
    body,
  });
  // Java looks an alias up in lower case.
  const keyAlias = own?.alias.toLowerCase();
  const aliases = ['ca', ...roots.map((_, index) => `ca-${index + 1}`)].filter((alias) => alias !== keyAlias);
  const trusted = roots.map((root, index) =>
    entry(TRUSTED_ENTRY, aliases[index] ?? '', [root], () => encodeCertificate(root)),
  );
  if (!own) return trusted;
  const { key, chain } = own;
  const body = (salt: Buffer): Buffer =>
    Buffer.concat([sized(protect(key, password, salt)), int32(chain.length), ...chain.map(encodeCertificate)]);
  return [...trusted, entry(KEY_ENTRY, keyAlias ?? '', chain, body)];
}

function headerOf(entries: readonly Entry[]): Buffer {
  return Buffer.concat([MAGIC, VERSION, entries.length].map(int32));
}

/** A truststore, or with `own` a keystore. */
export function makeJks(roots: readonly Certificate[], password: string, own?: JksKey): Buffer {
  const entries = entriesOf(roots, password, own);
  const parts = entries.flatMap(({ head, created, body }) => {
    const date = Buffer.alloc(DATE_BYTES);
    date.writeBigInt64BE(BigInt(created));
    return [head, date, body(randomBytes(SHA1_BYTES))];
  });
  const content = Buffer.concat([headerOf(entries), ...parts]);
  return Buffer.concat([content, sha1(password, WHITENER, content)]);
}

/** The salt of the key entry whose body these bytes start with. It opens the OCTET STRING that ends the protected key. */
function saltIn(body: Buffer, key: Buffer): Buffer {
  const end = body.length < 4 ? 0 : 4 + body.readUInt32BE();
  return Buffer.concat([body.subarray(end - key.length - 2 * SHA1_BYTES, end)], SHA1_BYTES);
}

/** Whether `makeJks` could have made this file, but for the order of its entries and their dates. */
export function isJksOf(file: Buffer, roots: readonly Certificate[], password: string, own?: JksKey): boolean {
  const content = file.subarray(0, -SHA1_BYTES);
  if (!sha1(password, WHITENER, content).equals(file.subarray(-SHA1_BYTES))) return false;
  const entries = entriesOf(roots, password, own);
  let rest = content;
  const startsWith = (bytes: Buffer): boolean => bytes.equals(rest.subarray(0, bytes.length));
  const header = headerOf(entries);
  if (!startsWith(header)) return false;
  rest = rest.subarray(header.length);
  const left = new Set(entries);
  while (left.size > 0) {
    const entry = [...left].find(({ head }) => startsWith(head));
    if (!entry) return false;
    left.delete(entry);
    rest = rest.subarray(entry.head.length + DATE_BYTES);
    const body = entry.body(saltIn(rest, own?.key ?? Buffer.of()));
    if (!startsWith(body)) return false;
    rest = rest.subarray(body.length);
  }
  return rest.length === 0;
}
