import { X509Certificate } from 'node:crypto';
import { isIP } from 'node:net';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { makeCa as makeOthersCa } from '../../../harness/certificates.ts';
import { signed } from '../../../src/issuer/lifecycle/chain.ts';
import { readCertificateAndKey } from '../../../src/pki/certificate-and-key.ts';
import { addressBytes, parseHost } from '../../../src/pki/hosts.ts';
import { makeCa, makeLeaf, serialNumber } from '../../../src/pki/sign.ts';

const until = (date: string) => ({ notBefore: Date.parse('2020-01-01T00:00:00Z'), notAfter: Date.parse(date) });

describe('signing', () => {
  test('a serial number is positive and minimally encoded, whatever the random bytes', () => {
    const edges = [0x00, 0x7f, 0x80, 0xff].map((byte) => [new Uint8Array(16).fill(byte)] as [Uint8Array]);
    fc.assert(
      fc.property(fc.uint8Array({ minLength: 16, maxLength: 16 }), (random) => {
        const serial = serialNumber(Buffer.from(random));
        expect(serial[0]).toBeGreaterThan(0);
        expect(serial[0]).toBeLessThan(0x80);
        expect([...serial.subarray(1)]).toEqual([...random.subarray(1)]);
      }),
      { seed: 1, numRuns: 1000, examples: edges },
    );
  });

  test('every certificate has a serial number, a key and, as a CA, a name of its own', () => {
    const cas = Array.from({ length: 20 }, () => makeCa(until('2040-01-01')));
    const serials = cas.map(({ pem }) => new X509Certificate(pem).serialNumber);
    for (const serial of serials) expect(serial).toMatch(/^[4-7][0-9A-F]{31}$/);
    for (const values of [serials, cas.map(({ key }) => key), cas.map(({ subject }) => subject)])
      expect(new Set(values).size).toBe(20);
  });

  test.each(['2049-12-31T23:59:59Z', '2050-01-01T00:00:00Z', '2300-06-01T00:00:00Z'])('%s reads back', (date) => {
    expect(makeCa(until(date))).toMatchObject(until(date));
  });

  test('a leaf ends no later than its CA', () => {
    const ca = makeCa(until('2040-01-01'));
    expect(makeLeaf(ca, ['a'], until('2041-01-01')).notAfter).toBe(ca.notAfter);
  });

  test.each(['ecdsa-p384', 'rsa', 'ed25519'] as const)("someone else's %s CA signs a leaf", async (algorithm) => {
    const { cert, key } = await makeOthersCa({ algorithm, name: 'Zürich', groups: ['Acme'] });
    const ca = readCertificateAndKey(Buffer.from(cert), Buffer.from(key))!;
    const leaf = makeLeaf(ca, ['a.example'], until('2100-01-01'));
    expect([makeCa(until('2040-01-01')), ca].map((each) => signed(each, leaf))).toEqual([false, true]);
  });

  test('a certificate with another key is no credential', () => {
    const [one, other] = [makeCa(until('2040-01-01')), makeCa(until('2040-01-01'))];
    expect(readCertificateAndKey(Buffer.from(one.pem), Buffer.from(other.key))).toBeUndefined();
  });
});

describe('hosts', () => {
  test.each([
    ['Web.Example.COM.', 'web.example.com'],
    ['*.example.com', '*.example.com'],
    ['[::1]', '::1'],
    ['2001:DB8:0:0:0:0:0:1', '2001:db8::1'],
    ['::ffff:10.0.0.1', '10.0.0.1'],
  ])('%s is spelt %s', (text, host) => expect(parseHost(text)).toBe(host));

  const long = `${'a'.repeat(63)}.`.repeat(4);
  test.each([
    '',
    '.',
    '*',
    'a b',
    'a_b',
    'a..b',
    '-a',
    'a.*.b',
    'a:443',
    'https://a',
    'bücher.example',
    '\u212a',
    long,
  ])('%j is no host', (text) => expect(parseHost(text)).toBeUndefined());

  test.each(['10.0.0.256', '10.0.1', 'fe80::1%eth0'])('%s is no address, nor a name', (text) => {
    expect(parseHost(text)).toBeUndefined();
  });

  test('an IPv6 address has its sixteen bytes', () => {
    expect(addressBytes('2001:db8::a:1')?.toString('hex')).toBe('20010db80000000000000000000a0001');
  });

  test('names read back from a leaf as they were asked for, so that it is not reissued again and again', () => {
    const ca = makeCa(until('2040-01-01'));
    fc.assert(
      fc.property(fc.array(fc.oneof(fc.ipV4(), fc.ipV6(), fc.domain()), { minLength: 1, maxLength: 20 }), (texts) => {
        const hosts = texts.map((text) => parseHost(text)!);
        const namesThenAddresses = [...hosts.filter((host) => !isIP(host)), ...hosts.filter(isIP)];
        expect(makeLeaf(ca, hosts, until('2039-01-01')).hosts).toEqual(namesThenAddresses);
      }),
      { seed: 2, numRuns: 50 },
    );
  });
});
