import { expect, test } from 'vitest';
import { makeCa } from '../../../../harness/index.ts';
import { MINUTE } from '../../../../src/base/clock.ts';
import { toCertificate, toIssuer } from '../../../../src/diagnose/inputs/objects.ts';
import { withInheritedOverlaps } from '../../../../src/diagnose/monitor/inherited-overlap.ts';
import { LeftoverTimes, unneededCas } from '../../../../src/diagnose/monitor/leftovers.ts';
import { ApiError } from '../../../../src/kube/errors.ts';
import { parseCertificate } from '../../../../src/pki/certificate.ts';

/** The minutes at which a CA is released, under an overlap of three. A negative minute is a run in which it was needed. */
function released(minutes: number[], overlap?: number): number[] {
  const times = new LeftoverTimes(MINUTE);
  return minutes.filter((minute) => {
    const unneeded = [{ server: 'a:443', fields: ['/a'], sha256s: minute < 0 ? ['other'] : ['ca'], overlap }];
    return times
      .due(unneeded, 3 * MINUTE, Math.abs(minute) * MINUTE)
      .get('/a')
      ?.has('ca');
  });
}

test('a leftover is released after an unbroken overlap of proof', () => {
  expect(released([1, 2, 3, 4, 5])).toEqual([4, 5]);
  expect(released([1, 2, -3, 4, 5, 6, 7])).toEqual([7]);
  expect(released([1, 2, 10, 11, 12, 13])).toEqual([13]);
  expect(released([1, 2, 3], MINUTE)).toEqual([2, 3]);
});

/** Two servers that do without a leftover. This Certificate issues the first one's Secret. */
async function factsWith(certificate: object) {
  const [old, ca] = await Promise.all([makeCa(), makeCa()]);
  const leaf = await ca.issue({ hosts: ['a', 'b'] });
  const [leftover, given, served] = [old, ca, leaf].map(({ der }) => parseCertificate(der)!);
  const secret = (name: string) => ({ namespace: 'shop', name });
  const server = (host: string) => {
    const peers = [{ pod: secret(host), handshake: { is: 'done' } }];
    const endpoints = [{ address: '10.0.0.1', ready: true, ports: new Map([['', 443]]) }];
    return {
      server: { host, port: 443, pointers: [`/${host}`], bundle: { certificates: [leftover, given] } },
      route: { endpoints, port: { name: '' }, unread: [] },
      peers,
      held: { anchors: [leftover, given] },
      presented: [{ peers, chain: [served], verdict: { errors: [] } }],
      intended: { secret: secret(host), chain: [served] },
    };
  };
  return {
    now: Date.now(),
    subject: {},
    injection: { complete: true, status: { certificates: [given] } },
    servers: [server('a'), server('b')],
    issuances: [{ kind: 'Certificate', secretName: secret('a'), certificate }],
  } as never;
}

test("one server's overlap is not that of the object's other server", async () => {
  expect(unneededCas(await factsWith({ overlap: 0 }))?.map(({ overlap }) => overlap)).toEqual([0, undefined]);
});

test.each([
  ['the nearest above it', { middle: '2m', root: '3m' }, 2 * MINUTE],
  ["the root's, beyond a ClusterIssuer", { root: '3m' }, 3 * MINUTE],
  ['its own', { leaf: '1m', root: '3m' }, MINUTE],
  ['the default', {}, undefined],
  ['the default, if it may not look', { error: new ApiError(403, 'no') }, undefined],
  ['no end, while a read fails', { error: new ApiError(500, 'no') }, Infinity],
])("a Certificate's overlap is %s", async (_, given, expected) => {
  const issuers = { leaf: { name: 'middle' }, middle: { kind: 'ClusterIssuer', name: 'root' }, root: { name: 'self' } };
  const certificate = ({ namespace, name }) =>
    toCertificate({
      metadata: { namespace, name, annotations: { 'cainjector/ca-overlap': given[name] } },
      spec: { secretName: name, issuerRef: issuers[name] },
    });
  const secrets = ['shop/middle', 'system/root'];
  const inputs = {
    issuer: async ({ name }) =>
      given.error ??
      toIssuer({ metadata: {}, spec: name === 'self' ? { selfSigned: {} } : { ca: { secretName: name } } }),
    secret: async ({ namespace, name }) =>
      secrets.includes(`${namespace}/${name}`)
        ? { annotations: { 'cert-manager.io/certificate-name': name } }
        : 'missing',
    certificate: async (name) => certificate(name),
  };
  const facts = await factsWith(certificate({ namespace: 'shop', name: 'leaf' }));
  expect(unneededCas(await withInheritedOverlaps(facts, inputs, 'system'))?.[0].overlap).toBe(expected);
});
