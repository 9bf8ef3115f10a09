// A CA in another process, which gives what it likes.
import { beforeEach, expect, test } from 'vitest';
import { generateKey } from '../../../../src/issuer/lifecycle/keys.ts';
import { SIGNER_TYPES } from '../../../../src/issuer/signers/types.ts';
import { crossSign } from '../../../../src/pki/cross-sign.ts';
import { signCertificate } from '../../../../src/pki/sign.ts';
import { DAY, HOUR, MINUTE, SECOND, START, World } from './world.ts';

const [SERVER, CLIENT] = ['1.3.6.1.5.5.7.3.1', '1.3.6.1.5.5.7.3.2'];

async function root(name: string, lifetime = 3650 * DAY) {
  const names = { subject: { commonName: [name] }, dnsNames: [], ipAddresses: [], uris: [], emailAddresses: [] };
  const profile = { ...names, isCa: true, keyUsages: [5], extendedKeyUsages: [] };
  const key = await generateKey({ algorithm: 'ECDSA', size: 256 });
  return signCertificate(profile, { notBefore: START - DAY, notAfter: START + lifetime }, key);
}

let world: World;
let remote;
let signed: number;

beforeEach(async () => {
  world = new World();
  signed = 0;
  remote = { ca: await root('first'), maxTtl: Infinity, backdate: 0, profile: {} };
  SIGNER_TYPES.vault = () => () => ({
    sign({ profile, validity, signHere }) {
      signed++;
      // `signHere` reads these two objects.
      Object.assign(profile, remote.profile);
      validity.notAfter = Math.min(validity.notAfter, validity.notBefore + remote.maxTtl);
      validity.notBefore -= remote.backdate;
      return { is: 'signed', certificate: remote.certificate ?? signHere(remote.ca), cas: remote.cas ?? [remote.ca] };
    },
  });
  world.issuer('remote', { vault: {} });
});

async function issue(spec = {}) {
  world.certificate('web', 'remote', { dnsNames: ['web.example'], ...spec });
  await world.settle();
}

async function renew() {
  world.now += MINUTE;
  world.renew('web');
  await world.settle();
}

const problem = () => world.summaries.get('web').problem?.message;
const staysValid = () => {
  expect(world.condition('web', 'Ready').status).toBe('True');
  expect(Date.parse(world.certificates.get('web').status.notAfter)).toBeGreaterThan(world.now);
};

test.each([
  ['shortened', { maxTtl: 30 * DAY }, {}, 20 * DAY],
  ['shortened, with a renewBefore that fits', { maxTtl: 30 * DAY }, { renewBefore: '360h' }, 15 * DAY],
  ['shortened to its renewBefore', { maxTtl: 30 * DAY, backdate: 30 * SECOND }, { renewBefore: '720h' }, 10 * DAY],
  ['backdated by more than it lasts', { maxTtl: 9 * MINUTE, backdate: HOUR }, {}, 3 * MINUTE],
  ['asked to be renewed early', {}, { duration: '1h', renewBefore: '55m' }, 5 * MINUTE],
])('one that is %s is renewed at a steady pace', async (_name, ca, spec, interval) => {
  Object.assign(remote, ca);
  await issue(spec);
  expect(Date.parse(world.certificates.get('web').status.renewalTime)).toBe(START + interval);
  await world.run(4.5 * interval, staysValid);
  expect(signed).toBe(5);
});

test('one that outlives its CA is renewed before that ends, and the next root gets its overlap', async () => {
  remote.ca = await root('first', 30 * DAY);
  await issue();
  remote.ca = await root('second');
  await world.run(20.5 * DAY, staysValid);
  expect(world.read('web').roots.map(({ subject }) => subject)).toEqual(['CN=first', 'CN=second']);
  await world.run(20 * DAY, staysValid);
  expect(world.read('web').roots[0].subject).toBe('CN=second');
  expect(signed).toBe(2);
});

test('a CA that nobody renews is asked a few times before it ends, not in a loop', async () => {
  Object.assign(remote, { ca: await root('first', 30 * DAY), backdate: 30 * SECOND });
  await issue();
  await world.run(31 * DAY);
  expect(signed).toBeLessThan(30);
  expect(problem()).toContain('whether its CA has expired');
});

test("the CA's own subject, usages and names cause no reissue, and each change of the spec causes one", async () => {
  remote.profile = {
    subject: { commonName: ['web'], organizations: ['Theirs'] },
    dnsNames: ['web', 'web.example', 'www.example', 'added.example'],
    keyUsages: [0],
    extendedKeyUsages: [SERVER],
  };
  await issue({ subject: { organizations: ['Ours'] }, usages: ['key encipherment', 'server auth', 'client auth'] });
  await world.run(DAY, staysValid);
  expect(signed).toBe(1);
  const changes = [
    { dnsNames: ['web.example', 'www.example'] },
    { dnsNames: ['www.example'] },
    { duration: '100h' },
    { subject: { organizations: ['Others'] } },
  ];
  for (const [index, change] of changes.entries()) {
    world.certificate('web', 'remote', change);
    await world.run(HOUR, staysValid);
    expect(signed).toBe(index + 2);
  }
});

test('one that cert-manager got is adopted, though its issuer is not ready at first', async () => {
  remote.profile = { subject: { commonName: ['web'], organizations: ['Theirs'] }, dnsNames: ['web', 'web.example'] };
  await issue();
  world.annotate('web', { 'cainjector/certificate-state': undefined });
  for (const spec of [{ vault: undefined }, { vault: {} }]) {
    world.issuer('remote', spec);
    await world.run(HOUR, staysValid);
  }
  expect(signed).toBe(1);
  expect(world.read('web').annotations['cainjector/certificate-state']).toContain('asked-');
});

test.each([
  ['lacks a name', async () => ({ profile: { dnsNames: ['other.example'] } }), 'spec.dnsNames'],
  ['is a CA', async () => ({ profile: { isCa: true } }), 'spec.isCA'],
  ['loses a usage', async () => ({ profile: { extendedKeyUsages: [CLIENT] } }), 'no longer be good for "server auth"'],
  ['comes with another CA', async () => ({ cas: [await root('first')] }), 'a CA that did not sign'],
  ['is the same again', async () => ({ certificate: world.read('web').chain[0] }), 'served already'],
])('a renewal that %s is refused once, and what is served stays', async (_name, change, words) => {
  await issue({ usages: ['server auth'], privateKey: { algorithm: 'ECDSA', rotationPolicy: 'Never' } });
  const before = world.secrets.get('web');
  Object.assign(remote, await change());
  await renew();
  await world.run(DAY, staysValid);
  expect(problem()).toContain(words);
  expect(world.secrets.get('web')).toEqual(before);
  expect(signed).toBe(2);
});

test('of several paths, the one to the served root is taken until another lasts longer', async () => {
  const [first, second] = [await root('first', 100 * DAY), await root('second')];
  remote.ca = first;
  await issue();
  Object.assign(remote, { ca: second, cas: [second, first, crossSign(second, first)] });
  await renew();
  expect(world.read('web')).toMatchObject({ chain: { length: 2 }, roots: [{ subject: 'CN=first' }] });
  await world.run(110 * DAY, staysValid);
  expect(world.read('web')).toMatchObject({ chain: { length: 1 }, roots: [{ subject: 'CN=second' }] });
  expect(signed).toBe(3);
});

test('one from a CA whose clock is ahead is served only once it is valid', async () => {
  await issue();
  const notBefore = () => Date.parse(world.certificates.get('web').status.notBefore);
  const start = START + 3 * MINUTE;
  Object.defineProperty(remote, 'backdate', { get: () => world.now - start });
  await renew();
  expect([notBefore(), world.condition('web', 'Issuing').status]).toEqual([START, 'True']);
  await world.run(3 * MINUTE, () => expect(notBefore()).toBeLessThanOrEqual(world.now));
  expect(notBefore()).toBe(start);
});
