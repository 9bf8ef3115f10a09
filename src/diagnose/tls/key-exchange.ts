// Asks a server which key exchange it would use, of ones that this Node cannot make. A ClientHello with no key share
// gets a HelloRetryRequest that names the server's choice (RFC 8446, section 4.2.8).
import { randomBytes } from 'node:crypto';
import { isIP } from 'node:net';
import type { Duplex } from 'node:stream';
import { KEY_SHARE, readHello } from './transcript.ts';

export type Groups = ReadonlyMap<number, string>;

export const POST_QUANTUM: Groups = new Map([
  [0x11ec, 'X25519MLKEM768'],
  [0x11eb, 'SecP256r1MLKEM768'],
  [0x11ed, 'SecP384r1MLKEM1024'],
  [0x0201, 'MLKEM768'],
  [0x0202, 'MLKEM1024'],
]);
export const CLASSICAL: Groups = new Map([
  [29, 'X25519'],
  [23, 'prime256v1'],
  [24, 'secp384r1'],
  [25, 'secp521r1'],
]);

const [SERVER_NAME, SUPPORTED_GROUPS, SIGNATURE_ALGORITHMS, SUPPORTED_VERSIONS] = [0, 10, 13, 43];
const SIGNATURES = [0x0904, 0x0905, 0x0906, 0x0804, 0x0805, 0x0806, 0x0403, 0x0503, 0x0603, 0x0807];
const MAX_BYTES = 4096;

function words(...numbers: number[]): Buffer {
  return Buffer.from(numbers.flatMap((number) => [number >> 8, number & 0xff]));
}

/** The parts, after their length in so many bytes. */
function vector(lengthBytes: number, ...parts: Buffer[]): Buffer {
  const bytes = Buffer.concat([Buffer.alloc(lengthBytes), ...parts]);
  bytes.writeUIntBE(bytes.length - lengthBytes, 0, lengthBytes);
  return bytes;
}

function clientHello(host: string, groups: Groups): Buffer {
  const extension = (type: number, data: Buffer): Buffer[] => [words(type), vector(2, data)];
  const extensions = vector(
    2,
    ...(isIP(host) ? [] : extension(SERVER_NAME, vector(2, Buffer.of(0), vector(2, Buffer.from(host))))),
    ...extension(SUPPORTED_VERSIONS, vector(1, words(0x0304))),
    ...extension(SUPPORTED_GROUPS, vector(2, words(...groups.keys()))),
    ...extension(SIGNATURE_ALGORITHMS, vector(2, words(...SIGNATURES))),
    ...extension(KEY_SHARE, vector(2)),
  );
  const [ciphers, noCompression] = [vector(2, words(0x1301, 0x1302, 0x1303)), vector(1, Buffer.of(0))];
  const hello = vector(3, words(0x0303), randomBytes(32), vector(1), ciphers, noCompression, extensions);
  return Buffer.concat([Buffer.of(22, 3, 1), vector(2, Buffer.of(1), hello)]);
}

/** Undefined if the server takes none of them. It ends when the socket is destroyed, at the latest. */
export function chosenGroup(socket: Duplex, host: string, groups: Groups): Promise<string | undefined> {
  return new Promise((resolve) => {
    let received = Buffer.alloc(0);
    socket.on('data', (chunk: Buffer) => {
      received = Buffer.concat([received, chunk]);
      const hello = readHello(received);
      if (hello || received[0] !== 22 || received.length > MAX_BYTES) resolve(groups.get(hello?.group ?? 0));
    });
    for (const event of ['end', 'close']) socket.on(event, () => resolve(undefined));
    socket.write(clientHello(host, groups));
  });
}
