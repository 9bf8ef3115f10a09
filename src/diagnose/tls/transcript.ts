// Reads the certificates out of the bytes that a server sent in a handshake. OpenSSL makes and checks the handshake, but
// Node cannot give its chain: getPeerX509Certificate() leaks every certificate after the first, and
// getPeerCertificate(true) reorders the chain and drops those that sign nothing, which Go still parses. Pure.
import { type CipherGCMTypes, createDecipheriv, createHmac } from 'node:crypto';

export interface Transcript {
  /** As DER, in the order in which they were sent. */
  certificates: Buffer[];
  asksForCertificate: boolean;
  /** The number of the key exchange, in TLS 1.3. */
  group?: number;
}

interface Message {
  type: number;
  body: Buffer;
}

const [CHANGE_CIPHER_SPEC, HANDSHAKE, APPLICATION_DATA] = [20, 22, 23];
const [SERVER_HELLO, CERTIFICATE, CERTIFICATE_REQUEST] = [2, 11, 13];
export const KEY_SHARE = 51;
const RECORD_HEADER = 5;
const TAG = 16;

/** The cipher suites of TLS 1.3 that Go has, by their number. */
const SUITES = new Map([
  [0x1301, { cipher: 'aes-128-gcm', keyBytes: 16, hash: 'sha256' }],
  [0x1302, { cipher: 'aes-256-gcm', keyBytes: 32, hash: 'sha384' }],
  [0x1303, { cipher: 'chacha20-poly1305', keyBytes: 32, hash: 'sha256' }],
]);

/** Splits items that each have a header, whose last `lengthBytes` give the length of the rest. A cut one is left out. */
function* itemsOf(bytes: Buffer, header: number, lengthBytes: number): Generator<Buffer> {
  for (let start = 0; start + header <= bytes.length;) {
    const end = start + header + bytes.readUIntBE(start + header - lengthBytes, lengthBytes);
    if (end > bytes.length) return;
    yield bytes.subarray(start, end);
    start = end;
  }
}

function messagesIn(fragments: Buffer[]): Message[] {
  return [...itemsOf(Buffer.concat(fragments), 4, 3)].map((item) => ({
    type: item.readUInt8(),
    body: item.subarray(4),
  }));
}

/** The handshake messages that are not encrypted. In TLS 1.2 those end at ChangeCipherSpec. */
function plainMessages(received: Buffer): Message[] {
  const fragments: Buffer[] = [];
  for (const record of itemsOf(received, RECORD_HEADER, 2)) {
    if (record[0] === CHANGE_CIPHER_SPEC) break;
    if (record[0] === HANDSHAKE) fragments.push(record.subarray(RECORD_HEADER));
  }
  return messagesIn(fragments);
}

/** What a server chose in its first message, a ServerHello or a HelloRetryRequest. Undefined until that has come. */
export function readHello(received: Buffer): { suite?: number; group?: number } | undefined {
  const [message] = plainMessages(received);
  if (!message) return undefined;
  // After the version, the random bytes and the session id come the cipher suite, the compression and the extensions.
  const rest = message.body.subarray(35 + (message.body[34] ?? 0));
  if (message.type !== SERVER_HELLO || rest.length < 2) return {};
  const share = [...itemsOf(rest.subarray(5), 4, 2)].find(
    (each) => each.readUInt16BE() === KEY_SHARE && each.length >= 6,
  );
  return { suite: rest.readUInt16BE(), group: share?.readUInt16BE(4) };
}

/** HKDF-Expand-Label of RFC 8446, for a length of at most one hash. */
function expand(hash: string, secret: Buffer, name: string, length: number): Buffer {
  const label = Buffer.from(`tls13 ${name}`);
  const input = Buffer.concat([Buffer.of(0, length, label.length), label, Buffer.of(0, 1)]);
  return createHmac(hash, secret).update(input).digest().subarray(0, length);
}

/** The messages of TLS 1.3 under the server's handshake secret. They end at the first record that has another key. */
function encryptedMessages(received: Buffer, secret: Buffer): Message[] {
  const suite = SUITES.get(readHello(received)?.suite ?? 0);
  if (!suite) return [];
  const [key, iv] = [expand(suite.hash, secret, 'key', suite.keyBytes), expand(suite.hash, secret, 'iv', 12)];
  const fragments: Buffer[] = [];
  const records = [...itemsOf(received, RECORD_HEADER, 2)].filter(([type]) => type === APPLICATION_DATA);
  for (const [sequence, record] of records.entries()) {
    const nonce = Buffer.from(iv);
    nonce.writeInt32BE(iv.readInt32BE(8) ^ sequence, 8);
    const decipher = createDecipheriv(suite.cipher as CipherGCMTypes, key, nonce, { authTagLength: TAG });
    let inner: Buffer;
    try {
      decipher.setAAD(record.subarray(0, RECORD_HEADER)).setAuthTag(record.subarray(-TAG));
      inner = Buffer.concat([decipher.update(record.subarray(RECORD_HEADER, -TAG)), decipher.final()]);
    } catch {
      break;
    }
    // The content is followed by its type, and then by any number of zeros.
    const typeAt = inner.findLastIndex((byte) => byte !== 0);
    if (inner[typeAt] === HANDSHAKE) fragments.push(inner.subarray(0, typeAt));
  }
  return messagesIn(fragments);
}

/** In TLS 1.3 the list comes after a request context, and each certificate has extensions after it. */
function certificatesIn(body: Buffer, isTls13: boolean): Buffer[] {
  const certificates: Buffer[] = [];
  for (let rest = body.subarray(isTls13 ? 4 + (body[0] ?? 0) : 3); rest.length >= 3;) {
    const end = 3 + rest.readUIntBE(0, 3);
    certificates.push(rest.subarray(3, end));
    rest = rest.subarray(isTls13 && rest.length >= end + 2 ? end + 2 + rest.readUInt16BE(end) : end);
  }
  return certificates;
}

/** `secret` is the server's handshake traffic secret, which only TLS 1.3 has. */
export function readTranscript(received: Buffer, secret: Buffer | undefined): Transcript {
  const messages = secret ? encryptedMessages(received, secret) : plainMessages(received);
  const sent = messages.find(({ type }) => type === CERTIFICATE);
  return {
    certificates: sent ? certificatesIn(sent.body, secret !== undefined) : [],
    asksForCertificate: messages.some(({ type }) => type === CERTIFICATE_REQUEST),
    group: readHello(received)?.group,
  };
}
