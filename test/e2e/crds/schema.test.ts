// What the CRDs accept and refuse.
import { beforeAll, describe, expect, test } from 'vitest';
import { certificateCrds, installCertificateCrds } from '../../../harness/certificate-crds.ts';
import { eventually, toolOrSkip, useCluster, type KubeObject } from '../../../harness/vitest.ts';
import { kubectl } from '../deploy/clients.ts';
import { withMalformedValues, withUndecodableValues, withWrongTypes } from './bad-values.ts';
import { build, certificateWith, fullObjects } from './objects.ts';
import { letThrough, refusalOf, store } from './writes.ts';

const cluster = useCluster();
const objects = fullObjects(['Certificate', 'Issuer']);

beforeAll(async () => {
  await installCertificateCrds(cluster.api);
  for (const object of objects) await store(cluster.api, object);
});

/** The paths that a schema has and none of these values fills. */
function unfilled(schema: KubeObject, values: KubeObject[], path: string): string[] {
  if (values.length === 0) return [path];
  const item = schema.items ?? schema.additionalProperties;
  if (item) return unfilled(item, values.flatMap(Object.values), `${path}[]`);
  return Object.entries<KubeObject>(schema.properties ?? {}).flatMap(([name, child]) =>
    unfilled(
      child,
      values.map((value) => value[name]).filter((value) => value !== undefined),
      `${path}.${name}`,
    ),
  );
}

test.for(certificateCrds())('the objects of these tests fill every field of $spec.names.kind', ({ spec }) => {
  expect(unfilled(spec.versions[0].schema.openAPIV3Schema, fullObjects([spec.names.kind]), '')).toEqual([]);
});

test('a ClusterIssuer has the fields and rules of an Issuer', () => {
  const [, clusterIssuer, issuer] = certificateCrds().map(({ spec }) => spec.versions[0].schema.openAPIV3Schema);
  expect(clusterIssuer).toEqual({ ...issuer, description: expect.any(String) });
});

test('each CRD takes less than half of the annotation that client-side apply keeps it in', () => {
  for (const definition of certificateCrds()) expect(JSON.stringify(definition).length).toBeLessThan(128 * 1024);
});

describe('refused', () => {
  test('a value of another type, in every field', async () => {
    const cases = withWrongTypes(objects);
    expect(cases.length).toBeGreaterThan(700);
    expect(await letThrough(cluster.api, cases, 'create')).toEqual([]);
  });

  test.for(['create', 'update'] as const)(
    'each duration, time, number and so on that Go cannot decode, on %s',
    async (verb) => {
      const cases = [...withUndecodableValues(objects), ...withMalformedValues(objects)];
      expect(cases.length).toBeGreaterThan(200);
      expect(await letThrough(cluster.api, cases, verb)).toEqual([]);
    },
  );

  test.for([
    [{ duration: '90d' }, 'For 90 days, write 2160h'],
    [{ duration: '59m' }, 'between 1h and'],
    [{ duration: '2562048h' }, 'and 2562047h'],
    [{ renewBefore: '4m' }, 'between 5m and'],
    [{ renewBefore: '2160h' }, 'shorter than duration'],
    [{ duration: '1h', renewBefore: '60m' }, 'shorter than duration'],
    [{ renewBefore: '1h', renewBeforePercentage: 10 }, 'Remove one'],
    [{ privateKey: { size: 256 } }, '2048 to 8192'],
    [{ privateKey: { algorithm: 'ECDSA', size: 2048 } }, '256, 384 or 521'],
    [{ issuerRef: { name: 'ca', kind: 'AWSPCAIssuer' } }, 'set issuerRef.group'],
    [{ usages: ['serverAuth'] }, '"server auth"'],
  ] as const)('a Certificate with %j, and the message names the fix', async ([fields, message]) => {
    expect(await refusalOf(cluster.api.create(certificateWith(fields)))).toContain(message);
  });

  test.for([{}, { selfSigned: {}, ca: { secretName: 'ca' } }, { venafi: { zone: 'zone' } }])(
    'an Issuer with %j',
    async (spec) => {
      expect(await refusalOf(cluster.api.create(build('Issuer', { spec })))).toMatch(/Set \w+ one of/);
    },
  );

  test('a bad spec that comes with a status, new or changed', async () => {
    const status = { revision: 9 };
    const bad = { ...certificateWith({ duration: '90d' }), status };
    expect(await refusalOf(cluster.api.create(bad))).toContain('2160h');
    expect(await refusalOf(cluster.api.apply(bad))).toContain('2160h');
    for (const stored of objects.slice(0, 2))
      expect(await refusalOf(cluster.api.patch(stored, { spec: { duration: '90d' }, status }))).toContain('2160h');
  });
});

describe('accepted', () => {
  test('every field, and it is stored as it was sent', async () => {
    for (const object of objects) expect(await cluster.api.get(object)).toMatchObject(object);
  });

  test.for([
    ...['1h', '+1.5h', '1.h', '.5h30m', '2160h0m0s', '1h1h', '3600000ms', '1h1us1µs1μs1ns'].map((duration) => ({
      duration,
    })),
    { duration: '2562047h47m16.854775807s' },
    { duration: '1h', renewBefore: '5m' },
    { privateKey: { size: 0 } },
    { privateKey: { algorithm: 'Ed25519', size: 256 } },
    { issuerRef: { name: 'ca', kind: '', group: '' } },
    { issuerRef: { name: 'ca', kind: 'AWSPCAIssuer', group: 'awspca.cert-manager.io' } },
  ])('a Certificate with %j', async (fields) => {
    expect((await cluster.api.create(certificateWith(fields))).spec).toMatchObject(fields);
  });

  test('what Helm 3 sends unchecked, less the fields that do not exist', async () => {
    const sent = certificateWith({
      keyUsages: ['server auth'],
      organization: ['shop'],
      issuerRef: { name: 'ca', namespace: 'shop' },
      secretTemplate: { labels: { team: 'shop', unset: null }, annotations: null },
    });
    expect((await cluster.api.create(sent)).spec).toEqual(
      certificateWith({ secretTemplate: { labels: { team: 'shop' } } }).spec,
    );
  });
});

test('kubectl explains a field', async (context) => {
  await toolOrSkip('kubectl', context);
  expect(await eventually(() => kubectl(cluster, 'explain', 'certificate.spec.dnsNames'))).toMatch(
    /<\[\]string>.*host names/s,
  );
});

test('Certificates can be selected by their issuer', async ({ skip }) => {
  if ((await cluster.api.minorVersion()) < 31) skip('Field selectors need Kubernetes 1.31.');
  const issuerRef = { name: 'selected', kind: 'Selected', group: 'selected.example' };
  const wanted = await cluster.api.create(certificateWith({ issuerRef }));
  for (const [key, value] of Object.entries(issuerRef))
    expect(await cluster.api.list(wanted, { fieldSelector: `spec.issuerRef.${key}=${value}` })).toEqual([wanted]);
});
