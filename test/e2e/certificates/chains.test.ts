// What is signed verifies, and every date is the chain's.
import { beforeAll, beforeEach, expect, test } from 'vitest';
import {
  commonName,
  der,
  type Draft,
  draftCa,
  EXTENSIONS,
  integer,
  keyOf,
  oid,
  sequence,
  signDraft,
  timeIn,
  toPem,
  TRUE,
} from '../../../harness/raw-certificates.ts';
import {
  type Controller,
  eventsOf,
  eventually,
  eventuallyPasses,
  makeCa,
  secret,
  waitForEvent,
} from '../../../harness/vitest.ts';
import { conditionOf, NO_OVERLAP, ON, pair, renew, Tenant, useIssuerCluster } from './objects.ts';

const cluster = useIssuerCluster();
const DAY = 86_400;
const UNDER_CA = { issuerRef: { name: 'ca' } };
let controller: Controller;
let tenant: Tenant;

beforeAll(async () => {
  controller = await cluster.startController([ON, NO_OVERLAP]);
});
beforeEach(async () => {
  tenant = await Tenant.create(cluster.api);
});

const pem = (draft: Draft, signer = draft) => toPem(signDraft(draft, signer));
const keyIn = ({ key }: Draft) => key.privateKey.export({ type: 'pkcs8', format: 'pem' }) as string;
const limitedCa = (name: string, id: string, value: Buffer) => {
  const others = draftCa(name).extensions.filter((each) => each.id !== id);
  return draftCa(name, { extensions: [...others, { id, value, critical: id !== EXTENSIONS.extendedKeyUsage }] });
};
const CORP_ONLY = sequence(der(0xa0, sequence(der(0x82, 'corp.example'))));

test.each([
  ['name', EXTENSIONS.nameConstraints, CORP_ONLY, { dnsNames: ['a.corp.example', 'b.example'] }, '"b.example"'],
  ['path length', EXTENSIONS.basicConstraints, sequence(TRUE, integer(0)), { isCA: true }, 'path length'],
  [
    'usage',
    EXTENSIONS.extendedKeyUsage,
    sequence(oid('1.3.6.1.5.5.7.3.2')),
    { usages: ['client auth', 'server auth'] },
    'without "server auth"',
  ],
])(
  'a change that breaks the limit on the %s of a CA is CannotSign, and the served certificate stays',
  async (_, id, value, change, cause) => {
    const [root, middle] = [limitedCa('root', id, value), draftCa('middle', { key: keyOf('P-256', 1) })];
    // The limit holds from any height, where there can be one.
    const [signer, above] = id === EXTENSIONS.basicConstraints ? [root, {}] : [middle, { 'ca.crt': pem(root) }];
    await tenant.ownCa('ca', { 'tls.crt': pem(signer, root), 'tls.key': keyIn(signer), ...above });
    const spec = { ...UNDER_CA, commonName: 'web', dnsNames: ['a.corp.example'], usages: ['client auth'] };
    const certificate = await tenant.certificate('web', spec);
    const { object } = await tenant.issued(certificate);
    await cluster.api.patch(certificate, { spec: change });
    expect(await tenant.refused(certificate, 'CannotSign')).toMatch(new RegExp(`CN=root.*${cause}`));
    expect(await cluster.api.get(object)).toEqual(object);
    await cluster.api.patch(certificate, { spec: { ...spec, isCA: null } });
    expect((await tenant.issued(certificate)).object).toEqual(object);
  },
);

test('a stored certificate that no client accepts is not Ready', async () => {
  const open = draftCa('root');
  await tenant.ownCa('ca', { 'tls.crt': pem(open), 'tls.key': keyIn(open) });
  const certificate = await tenant.certificate('web', UNDER_CA);
  const { cert, key, object } = await tenant.issued(certificate);
  await cluster.api.delete(certificate);
  const limited = pem(limitedCa('root', EXTENSIONS.nameConstraints, CORP_ONLY));
  await cluster.api.patch(tenant.secretRef('ca'), { data: secret({ 'tls.crt': limited }).data });
  await cluster.api.patch(object, { data: secret({ 'ca.crt': limited }).data });
  await tenant.refused(await tenant.certificate('web', UNDER_CA), 'CannotSign');
  expect(await tenant.read(certificate)).toMatchObject({ cert, key });
});

test("a common name outside its CA's DNS constraint is not signed, unless it is renewed for Go's clients", async () => {
  const open = draftCa('root');
  await tenant.ownCa('ca', { 'tls.crt': pem(open), 'tls.key': keyIn(open) });
  const named = (name: string, commonName: string, dnsNames?: string[]) =>
    tenant.certificate(name, { ...UNDER_CA, commonName, dnsNames });
  const earlier = await named('earlier', 'b.example');
  const { object } = await tenant.issued(earlier);
  await cluster.api.delete(earlier);
  const limited = pem(limitedCa('root', EXTENSIONS.nameConstraints, CORP_ONLY));
  await cluster.api.patch(tenant.secretRef('ca'), { data: secret({ 'tls.crt': limited }).data });
  await cluster.api.patch(object, { data: secret({ 'ca.crt': limited }).data });

  expect(await tenant.refused(await named('outside', 'b.example'), 'CannotSign')).toMatch(/OpenSSL.*"b.example"/);
  await tenant.issued(await named('inside', 'a.corp.example'));
  await tenant.issued(await named('no-host', 'Jane Doe'));
  await tenant.issued(await named('beside', 'b.example', ['a.corp.example']));
  const adopted = await named('earlier', 'b.example');
  const before = await tenant.issued(adopted);
  await waitForEvent(cluster.api, adopted, 'RefusedByOpenSSL');
  await renew(cluster.api, adopted);
  await tenant.reissued(adopted, before);
});

test('under a SHA-1 intermediate, ca.crt has that CA and then its root, with a Warning', async () => {
  const [root, middle] = [draftCa('root', { key: keyOf('P-256', 1) }), draftCa('middle', { hash: 'sha1' })];
  const issuer = await tenant.ownCa('ca', { 'tls.crt': pem(middle, root) + pem(root), 'tls.key': keyIn(middle) });
  const { roots } = await tenant.issued(await tenant.certificate('web', UNDER_CA));
  expect(roots.map(({ subject }) => subject)).toEqual(['CN=middle', 'CN=root']);
  expect((await waitForEvent(cluster.api, issuer, 'PathLeftOut')).message).toMatch(/SHA-1.*"CN=root"/);
});

test("a CA with explicit EC parameters gets the parser's reason", async () => {
  const ca = draftCa('root', { key: keyOf('explicit P-256') });
  const issuer = await tenant.ownCa('ca', { 'tls.crt': pem(ca), 'tls.key': keyIn(ca) });
  expect(await tenant.refused(issuer, 'ErrInvalidKeyPair')).toContain('explicit parameters');
});

test('a CA that is not valid yet signs as soon as it is', async () => {
  const ca = await makeCa({ notBefore: 2 });
  await tenant.ownCa('ca', pair(ca));
  await tenant.issued(await tenant.certificate('web', UNDER_CA));
  expect(Date.now()).toBeGreaterThanOrEqual(Date.parse(ca.x509.validFrom));
});

test.each([
  ['valid', 365 * DAY, 'a', 'b'],
  ['expired', -60, 'b', 'a'],
])(
  'of an intermediate with two roots, whose first is %s, a valid path is sent and the other warned of',
  async (_, left, sent, other) => {
    const a = draftCa('a', { key: keyOf('P-256', 1), notAfter: timeIn(left) });
    const [b, middle] = [draftCa('b', { key: keyOf('P-256', 2) }), draftCa('middle')];
    const issuer = await tenant.ownCa('ca', {
      'tls.crt': pem(middle, a) + pem(middle, b),
      'tls.key': keyIn(middle),
      'ca.crt': pem(a) + pem(b),
    });
    const { chain, roots } = await tenant.issued(await tenant.certificate('web', UNDER_CA));
    expect([chain.map(({ issuer }) => issuer), roots[0].subject]).toEqual([['CN=middle', `CN=${sent}`], `CN=${sent}`]);
    expect((await waitForEvent(cluster.api, issuer, 'PathLeftOut')).message).toContain(`signed by "CN=${other}"`);
  },
);

test('under an intermediate with two days left, the status, the gauges, a Warning and the command go by that', async () => {
  const root = await makeCa({ notAfter: 3650 * DAY });
  const middle = await makeCa({ issuer: root, name: 'middle', notBefore: -300 * DAY, notAfter: 2.5 * DAY });
  const issuer = await tenant.ownCa('ca', { ...pair(middle), 'ca.crt': root.cert });
  const certificate = await tenant.certificate('web', { ...UNDER_CA, duration: '8760h' });
  const { status } = await tenant.issued(certificate);
  const [start, due, end] = [status.notBefore, status.renewalTime, status.notAfter].map(Date.parse);
  expect(end).toBe(middle.notAfter.getTime());
  expect((due - start) / (end - start)).toBeCloseTo(2 / 3);
  for (const object of [certificate, issuer])
    expect((await waitForEvent(cluster.api, object, 'CAExpiring')).message).toContain('"CN=middle"');
  const gauge = async (name: string, more = {}) =>
    (await controller.metrics()).value(name, { ...tenant.meta('web'), ...more });
  expect(await gauge('certmanager_certificate_expiration_timestamp_seconds')).toBe(end / 1000);
  expect(await gauge('cainjector_certificate_warning', { reason: 'CAExpiring' })).toBe(1);
  expect((await cluster.run(['status', 'certificate', '-n', tenant.name])).stdout).toMatch(/ Ready +- +2d +2d\n/);

  const successor = await makeCa({ issuer: root, notAfter: 1000 * DAY });
  await cluster.api.patch(tenant.secretRef('ca'), { data: secret(pair(successor)).data });
  await eventually(async () => (await gauge('cainjector_certificate_warning')) === undefined);
});

test("a leaf's renewalTime is that of its CA's Certificate, when that comes first", async () => {
  await tenant.issuer('self');
  const aged = await makeCa({ name: 'ca', notBefore: -70 * DAY, notAfter: 20 * DAY });
  await cluster.api.create(secret(pair(aged), tenant.meta('ca-tls')));
  const ca = await tenant.ca('ca', { renewBefore: '360h', usages: ['digital signature'] });
  expect((await tenant.issued(ca)).cert).toBe(aged.cert);
  const leaf = await tenant.certificate('web', UNDER_CA);
  const isDueBeforeTheEnd = (days: number) => async () =>
    expect(Date.parse((await tenant.issued(leaf)).status.renewalTime)).toBe(
      aged.notAfter.getTime() - days * DAY * 1000,
    );
  await eventuallyPasses(isDueBeforeTheEnd(15));
  await cluster.api.patch(ca, { spec: { renewBefore: '240h' } });
  await eventuallyPasses(isDueBeforeTheEnd(10));
  expect(conditionOf(await cluster.api.get(leaf), 'Issuing')).toBeUndefined();
  expect((await eventsOf(cluster.api, leaf)).filter(({ type }) => type === 'Warning')).toEqual([]);
});

test('a new CA that rules out a usage which the served certificate has is CannotSign, until the spec lists its usages', async () => {
  await tenant.ownCa('ca', pair(await makeCa()));
  const certificate = await tenant.certificate('web', UNDER_CA);
  const before = await tenant.issued(certificate);
  const clients = limitedCa('clients', EXTENSIONS.extendedKeyUsage, sequence(oid('1.3.6.1.5.5.7.3.2')));
  const cert = pem(clients);
  await cluster.api.patch(tenant.secretRef('ca'), {
    data: secret({ 'tls.crt': cert, 'tls.key': keyIn(clients) }).data,
  });
  expect(conditionOf(await tenant.has(certificate, 'CannotSign', 'Issuing'), 'Issuing')?.message).toContain(
    '"server auth"',
  );
  expect(await tenant.read(certificate)).toMatchObject({
    cert: before.cert,
    key: before.key,
    ca: before.ca + cert,
  });
  await cluster.api.patch(certificate, { spec: { usages: ['client auth'] } });
  await tenant.reissued(certificate, before);
});

test('under a CA that only Go cannot judge, what is served is still renewed with a Warning, and nothing new is signed', async () => {
  const open = draftCa('root');
  await tenant.ownCa('ca', { 'tls.crt': pem(open), 'tls.key': keyIn(open) });
  const spec = { ...UNDER_CA, commonName: 'web' };
  const first = await tenant.certificate('web', spec);
  const { object } = await tenant.issued(first);
  await cluster.api.delete(first);
  const byDirectoryName = sequence(der(0xa0, sequence(der(0xa4, commonName('web')))));
  const limited = pem(limitedCa('root', EXTENSIONS.nameConstraints, byDirectoryName));
  await cluster.api.patch(tenant.secretRef('ca'), { data: secret({ 'tls.crt': limited }).data });
  await cluster.api.patch(object, { data: secret({ 'ca.crt': limited }).data });
  const certificate = await tenant.certificate('web', spec);
  const before = await tenant.issued(certificate);
  await waitForEvent(cluster.api, certificate, 'RefusedByGo');
  await renew(cluster.api, certificate);
  await tenant.reissued(certificate, before);
  await tenant.refused(await tenant.certificate('new', spec), 'CannotSign');
});
