import { X509Certificate } from 'node:crypto';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { makeCa } from '../../../harness/certificates.ts';
import { encodePem, toBundle } from '../../../src/pki/certificate.ts';
import { readField } from '../../../src/pki/field.ts';
import { MAX_BYTES, readSourceData } from '../../../src/pki/source-data.ts';
import { FUZZ, fuzz } from '../fuzz.ts';

const cas = await Promise.all((['ecdsa', 'ed25519', 'rsa'] as const).map((algorithm) => makeCa({ algorithm })));
const [a, b] = cas;
const read = (data) => readSourceData(Buffer.from(data));

/** Real blocks, keys, pieces of them and noise, in any order. Random bytes alone would never reach the parser. */
const mixture = fc
  .array(
    fc.oneof(
      fc.uint8Array({ maxLength: 40 }).map((bytes) => Buffer.from(bytes)),
      fc.constantFrom(...cas.flatMap(({ cert, key, der }) => [Buffer.from(cert), Buffer.from(key), der])),
      fc.tuple(fc.nat(a.cert.length), fc.nat(a.cert.length)).map(([from, to]) => Buffer.from(a.cert.slice(from, to))),
      fc.constant(Buffer.from(a.key.replaceAll('PRIVATE KEY', 'CERTIFICATE'))),
    ),
  )
  .map((parts) => Buffer.concat(parts));

describe.each([
  ['a source', readSourceData],
  ["a target's field", readField],
])('reading %s', (_, reader) => {
  test('never throws, and yields nothing but certificates in canonical form', FUZZ, () => {
    let yielded = 0;
    fuzz(
      fc.property(fc.oneof(mixture, fc.uint8Array()), (bytes) => {
        for (const { pem } of reader(Buffer.from(bytes)).certificates) {
          expect(new X509Certificate(pem).toString()).toBe(pem);
          yielded++;
        }
      }),
      1000,
    );
    expect(yielded).toBeGreaterThan(30);
  });

  // A quadratic reader needs minutes for a megabyte of these; a linear one needs milliseconds.
  test.each([
    '-',
    ' ',
    'A',
    '\n',
    '-----B ',
    '----- ',
    '-----BEGIN ',
    '-----BEGIN CERTIFICATE-----\n',
    '-----END CERTIFICATE-----\n',
    '\n-----BEGIN A-----\n-----END ',
    'a:\n',
    '-----BEGIN CERTIFICATE-----\nMIIA\n-----END CERTIFICATE-----\n',
  ])('takes linear time up to the limit on %j repeated', (piece) => {
    const cost = (size) => {
      const bytes = Buffer.from(`-----BEGIN ${piece.repeat(size / piece.length - 20)}x`);
      const before = process.cpuUsage();
      expect(reader(bytes).certificates).toEqual([]);
      const { user, system } = process.cpuUsage(before);
      return (user + system) / 1000;
    };
    const small = cost(MAX_BYTES / 16);
    expect(cost(MAX_BYTES)).toBeLessThan(Math.max(small, 15) * 16 * 4);
  });
});

test('any layout of the same certificates reads as the clean file', FUZZ, () => {
  const layout = fc.record({
    chosen: fc.shuffledSubarray(cas, { minLength: 1 }),
    lineEnd: fc.constantFrom('\n', '\r\n', '\r', ' ', ' \n'),
    indent: fc.constantFrom('', '  ', '\t'),
    between: fc.constantFrom('', '\n', '\n# a comment\n', '\nBag Attributes\n    localKeyID: 01\n', '\ufeff'),
    encode: fc.constantFrom(
      (text) => Buffer.from(text),
      (text) => Buffer.from(`\ufeff${text}`),
      (text) => Buffer.from(`\ufeff${text}`, 'utf16le'),
      (text) => Buffer.from(`\ufeff${text}`, 'utf16le').swap16(),
      (text) => Buffer.from(`${Buffer.from(text).toString('base64')}\n`),
    ),
  });
  fuzz(
    fc.property(layout, ({ chosen, lineEnd, indent, between, encode }) => {
      const text = chosen.map(({ cert }) => indent + cert.trim().replaceAll('\n', lineEnd + indent)).join(between);
      const data = readSourceData(encode(text));
      expect(toBundle(data.certificates)).toBe(chosen.map(({ cert }) => cert).join(''));
      expect(data.error).toBeUndefined();
    }),
    1000,
  );
});

test('a file cut off anywhere in its second block is known to be damaged', () => {
  for (let length = '-----B'.length; length < b.cert.trimEnd().length; length++) {
    const data = read(a.cert + b.cert.slice(0, length));
    expect(toBundle(data.certificates)).toBe(a.cert);
    expect(data).toMatchObject({ damaged: true, error: expect.stringContaining('block 2 is cut off') });
  }
});

test.each([
  [
    'a key after the certificate inside one block',
    encodePem('CERTIFICATE', Buffer.concat([a.der, Buffer.from(a.key)])),
  ],
  ['a key labelled as a certificate', a.key.replaceAll('PRIVATE KEY', 'CERTIFICATE')],
  ['a certificate that is commented out', a.cert.replace(/^/gm, '# ')],
  ['a block with no first line', a.cert.slice(30)],
  ['a block with trust settings', a.cert.replaceAll('CERTIFICATE', 'TRUSTED CERTIFICATE')],
])('%s is not taken, and nothing is removed for it', (_, block) => {
  const data = read(b.cert + block);
  expect(toBundle(data.certificates)).toBe(b.cert);
  expect(data.damaged).toBe(true);
});

test('a source may hold 1,000 certificates and 1 MiB, and no more', () => {
  // The signature is not verified, so changing its last bytes gives another certificate.
  const many = Array.from({ length: 1001 }, (_, index) => {
    const der = Buffer.from(b.der);
    der.writeUInt16BE(index, der.length - 2);
    return encodePem('CERTIFICATE', der);
  });
  expect(read(many.slice(1).join('')).certificates).toHaveLength(1000);
  expect(read(many.join(''))).toMatchObject({ certificates: [], error: expect.stringContaining('more than 1000') });
  expect(read(a.cert.padEnd(MAX_BYTES)).certificates).toHaveLength(1);
  expect(read(a.cert.padEnd(MAX_BYTES + 1))).toMatchObject({
    certificates: [],
    error: expect.stringContaining('1 MiB'),
  });
});
