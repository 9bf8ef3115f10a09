import { once } from 'node:events';
import { connect } from 'node:net';
import { createServer, type TlsOptions } from 'node:tls';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { makeCa } from '../../../../harness/certificates.ts';
import { listen } from '../../../../harness/faults/listen.ts';
import { systemClock } from '../../../../src/base/clock.ts';
import { exchange } from '../../../../src/diagnose/tls/exchange.ts';
import { offerTo } from '../../../../src/diagnose/tls/offer.ts';
import { readTranscript } from '../../../../src/diagnose/tls/transcript.ts';

const root = await makeCa();
const upper = await makeCa({ issuer: root });
const lower = await makeCa({ issuer: upper });
// Enough names that the chain takes several records.
const leaf = await lower.issue({ hosts: Array.from({ length: 900 }, (_, index) => `host-${index}.example.com`) });
const sent = [leaf, await makeCa({ name: 'bystander' }), upper, lower, upper];

test.for<TlsOptions>([
  { maxVersion: 'TLSv1.2' },
  { ciphers: 'TLS_AES_128_GCM_SHA256' },
  { ciphers: 'TLS_AES_256_GCM_SHA384' },
  { ciphers: 'TLS_CHACHA20_POLY1305_SHA256' },
  // This one makes the server ask for another key share first.
  { ecdhCurve: 'P-384' },
])('the chain is exactly what was sent, with %j', async (options) => {
  const cert = sent.map((each) => each.cert).join('');
  const server = createServer({ cert, key: leaf.key, ALPNProtocols: ['http/1.1'], ...options });
  const { port, stop } = await listen(server.on('secureConnection', (socket) => socket.on('error', () => {})));
  onTestFinished(stop);
  const socket = connect(port, '127.0.0.1');
  onTestFinished(() => void socket.destroy());
  await once(socket, 'connect');
  const result = await exchange(socket, 'a.b', offerTo({ role: 'admission webhook', host: 'a.b' }, 34), systemClock);
  expect(result).toMatchObject({ end: 'waits', asksForCertificate: false });
  expect(result.certificates).toEqual(sent.map(({ der }) => der));
});

test('no bytes from a server make the reader throw, or find more than came', () => {
  const framed = (head: number[], body: Uint8Array): Buffer =>
    Buffer.concat([Buffer.of(...head, body.length >> 8, body.length & 0xff), body]);
  const bytes = fc.array(fc.constantFrom(0, 0, 0, 1, 3, 0x13, 0xff), { maxLength: 80, size: 'max' }).map(Buffer.from);
  const message = fc.tuple(fc.constantFrom(2, 11, 13), bytes).map(([type, body]) => framed([type, 0], body));
  const record = fc.tuple(fc.constantFrom(20, 22, 22, 23), fc.oneof(message, bytes));
  const property = fc.property(fc.array(record), fc.boolean(), (records, isTls13) => {
    const received = Buffer.concat(records.map(([type, body]) => framed([type, 3, 3], body)));
    const { certificates } = readTranscript(received, isTls13 ? Buffer.alloc(32) : undefined);
    expect(Buffer.concat(certificates).length).toBeLessThanOrEqual(received.length);
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
});
