// A CA changes under its Certificates, on the injected clock.
import { expect, test } from 'vitest';
import { makeCa } from '../../../../harness/certificates.ts';
import { x509Of } from '../../../../src/issuer/lifecycle/chain.ts';
import { findPaths, parse } from '../../../../src/pki/verify/paths.ts';
import { DAY, HOUR, MINUTE, SECOND, START, World } from './world.ts';

const YEAR = { duration: '8760h' };
const DISTRUST = 'cainjector/distrust';
const ids = (certificates) => certificates.map(({ sha256 }) => sha256);

async function tree(rootSpec: object = {}, annotations?: object, overlap?: number) {
  const world = new World(overlap);
  world.issuer('self', { selfSigned: {} });
  world.ca('root', 'self', rootSpec, annotations);
  world.ca('middle', 'root', YEAR);
  world.certificate('near', 'root', YEAR);
  world.certificate('far', 'middle', YEAR);
  await world.run(MINUTE);
  const rootOf = (name: string) => world.read(name).roots[0].sha256;
  const old = world.read('root').chain[0];
  const accepts = (roots, name: string) => {
    const [leaf, ...sent] = world.read(name).chain;
    return findPaths(parse(leaf), sent, roots, world.now, Infinity).paths.length > 0;
  };
  return { world, rootOf, old, accepts };
}

/** Puts a CA of the user's own into a Secret. */
async function putOwnCa(world: World, name: string, annotations = {}) {
  const { cert, key } = await makeCa({ notBefore: new Date(START - DAY), notAfter: new Date(START + 3650 * DAY) });
  const data = { 'tls.crt': btoa(cert), 'tls.key': btoa(key) };
  world.putSecret({ metadata: { name, annotations }, data });
  return world.read(name).chain[0];
}

test('a scheduled root is published a day early, signs at renewalTime, and its predecessor leaves 30 days later', async () => {
  const { world, rootOf, old, accepts } = await tree({ ...YEAR, renewBefore: '2400h' });
  const due = START + 265 * DAY;
  // Their own renewals are out of the way by then.
  await world.run(due - DAY - SECOND - world.now);
  expect(world.read('root').roots).toHaveLength(1);
  await world.run(2 * SECOND);
  for (const name of ['middle', 'near', 'far']) expect(world.read(name).ca).toBe(world.read('root').ca);
  expect(world.read('far').roots).toHaveLength(2);
  expect(Date.parse(world.certificates.get('root').status.renewalTime)).toBe(due);
  expect(world.condition('root', 'CAChanging')).toMatchObject({ status: 'True', reason: 'Overlap' });
  expect(world.condition('root', 'Issuing')).toBeUndefined();

  await world.run(due - world.now);
  expect(rootOf('root')).toBe(old.sha256);
  const writes = world.secretWrites;
  await world.run(10 * SECOND);
  expect(world.secretWrites - writes).toBe(4);
  const [root] = world.read('root').chain;
  for (const name of ['middle', 'near', 'far']) expect(ids(world.read(name).roots)).toEqual(ids([root, old]));
  for (const name of ['near', 'far'])
    for (const roots of [[old], [root], [old, root]]) expect(accepts(roots, name)).toBe(true);
  for (const name of ['root', 'middle']) expect(world.read(name).chain).toHaveLength(1);
  expect(world.condition('root', 'CAChanging')).toBeUndefined();

  await world.run(30 * DAY - MINUTE);
  expect(accepts([old], 'far')).toBe(true);
  await world.run(2 * MINUTE);
  for (const name of ['root', 'middle', 'near', 'far']) expect(ids(world.read(name).roots)).toEqual([root.sha256]);
  expect(world.read('near').chain).toHaveLength(1);
  expect(world.read('root').file('cainjector-cross.crt')).toHaveLength(0);
});

test.each([
  ['the flag', {}, undefined, 2 * HOUR, 2 * HOUR],
  ['an annotation above', {}, '3d', DAY, 3 * DAY],
  ['a third of the time between renewals', { duration: '9h' }, undefined, DAY, 2 * HOUR],
  ['the flag, where the annotation is no duration', {}, 'a day', HOUR, HOUR],
])('after "cmctl renew" of a root, those under it wait for %s', async (_name, spec, annotation, flag, overlap) => {
  const { world, rootOf, old } = await tree(spec, annotation && { 'cainjector/ca-overlap': annotation }, flag);
  world.renew('root');
  await world.run(overlap - SECOND);
  expect(rootOf('root')).not.toBe(old.sha256);
  for (const name of ['middle', 'near', 'far']) expect(rootOf(name)).toBe(old.sha256);
  expect(world.summaries.get('near').caWait).toMatchObject({ waitingFor: 'overlap', due: world.now + SECOND });
  expect(world.summaries.get('root').warnings).toHaveLength(annotation === 'a day' ? 1 : 0);
  await world.run(10 * SECOND);
  for (const name of ['middle', 'near', 'far']) expect(rootOf(name)).toBe(rootOf('root'));
});

test('a leaf waits half the time that its chain has left, unless it is asked for too', async () => {
  const { world, rootOf, old } = await tree();
  world.certificate('short', 'root', { duration: '4h' });
  await world.settle();
  world.renew('root');
  await world.run(MINUTE);
  world.renew('middle');
  world.certificate('near', 'root', { dnsNames: ['other.example'] });
  await world.run(MINUTE);
  expect(['middle', 'near', 'far', 'short'].map((name) => rootOf(name) === old.sha256)).toEqual([
    false,
    false,
    true,
    true,
  ]);
  await world.run(2 * HOUR - MINUTE);
  expect(rootOf('short')).toBe(rootOf('root'));
});

test("a Secret that is made again has its CA's ca.crt, and a pending root that is withdrawn leaves all", async () => {
  const { world } = await tree();
  await world.run(59 * DAY + HOUR);
  const pending = world.read('far').roots[1];
  world.deleteSecret('far');
  await world.settle();
  expect(world.read('far').ca).toBe(world.read('root').ca);
  world.certificate('root', 'self', { commonName: 'renamed' });
  await world.run(MINUTE);
  for (const name of ['root', 'middle', 'near', 'far'])
    expect(ids(world.read(name).roots)).not.toContain(pending.sha256);
  world.deleteSecret('near');
  await world.settle();
  expect(world.read('near').ca).toBe(world.read('root').ca);
});

test("another issuer's root leaves after one overlap, and nothing of its key signs the new one", async () => {
  const { world, old } = await tree();
  world.ca('private', 'self');
  world.certificate('near', 'private');
  await world.run(DAY);
  expect(ids(world.read('near').roots)).toEqual([world.read('private').chain[0].sha256, old.sha256]);
  expect(world.read('near').chain).toHaveLength(1);
  await world.run(MINUTE);
  expect(world.read('near').ca).toBe(world.read('private').ca);
});

test("a user's CA that is replaced waits an overlap and stays one more; one that is distrusted is gone at once", async () => {
  const world = new World();
  const first = await putOwnCa(world, 'own');
  world.issuer('own');
  world.certificate('web', 'own', { privateKey: { algorithm: 'ECDSA', rotationPolicy: 'Never' } });
  await world.run(MINUTE);
  const second = await putOwnCa(world, 'own');
  for (const roots of [[first, second], [second, first], [second]]) {
    await world.run(DAY - MINUTE);
    expect(ids(world.read('web').roots)).toEqual(ids(roots));
    await world.run(2 * MINUTE);
  }

  const [backup, { key }] = [world.secrets.get('own'), world.read('web')];
  const third = await putOwnCa(world, 'own', { [DISTRUST]: second.sha256 });
  await world.settle();
  expect(ids(world.read('web').roots)).toEqual([third.sha256]);
  expect(world.read('web').annotations[DISTRUST]).toBe(second.sha256);
  expect(world.read('web').key).not.toBe(key);

  world.putSecret(backup);
  world.certificate('later', 'own');
  await world.run(3 * DAY);
  expect(ids(world.read('web').roots)).toEqual([third.sha256]);
  expect(world.condition('later', 'Ready')).toMatchObject({
    reason: 'IssuerNotReady',
    message: expect.stringContaining(DISTRUST),
  });
});

test.each(['root', 'middle', 'near', 'far'])(
  'a distrusted root does not come back with the Secret of %s',
  async (name) => {
    const { world, old, accepts } = await tree({ privateKey: { algorithm: 'ECDSA', rotationPolicy: 'Never' } });
    const backup = world.secrets.get(name);
    world.annotate('root', { 'cainjector/rotation-request': '{"version":1,"id":"leak"}' });
    await world.run(MINUTE);
    world.annotate('root', { 'cainjector/rotation-request': undefined, [DISTRUST]: old.sha256 });
    await world.run(MINUTE);
    expect(world.events.filter(({ type }) => type === 'Warning')).toEqual([]);

    world.putSecret(backup);
    world.wrote = (written) => expect(ids(world.read(written).roots)).not.toContain(old.sha256);
    await world.run(3 * DAY);
    for (const each of ['root', 'middle', 'near', 'far']) {
      expect(world.read(each).ca).toBe(world.read('root').ca);
      expect(world.read(each).annotations[DISTRUST]).toBe(old.sha256);
      expect(accepts([old], each)).toBe(false);
    }
    expect(world.events.filter(({ type }) => type === 'Warning')).toEqual([
      { name, type: 'Warning', reason: 'Distrusted' },
    ]);
  },
);

test('leaves do not go back to a restored CA that is about to expire', async () => {
  const { world, rootOf, old } = await tree();
  const backup = world.secrets.get('root');
  await world.run(90 * DAY - HOUR);
  world.putSecret(backup);
  world.wrote = (name) => name.startsWith('root') || expect(rootOf(name)).not.toBe(old.sha256);
  await world.run(2 * DAY);
  for (const name of ['middle', 'near', 'far']) expect(rootOf(name)).toBe(rootOf('root'));
});

test('a root that keeps its key keeps its key identifier, and needs no cross-certificate', async () => {
  const world = new World();
  const old = await putOwnCa(world, 'root');
  world.issuer('self', { selfSigned: {} });
  const commonName = old.subject.replace('CN=', '');
  const privateKey = { algorithm: 'ECDSA', rotationPolicy: 'Never' };
  world.ca('root', 'self', { commonName, privateKey, usages: ['cert sign'] });
  world.certificate('web', 'root');
  await world.run(MINUTE);
  world.renew('root');
  await world.run(2 * DAY);
  const [root] = world.read('web').roots;
  expect(root.sha256).not.toBe(old.sha256);
  expect(x509Of(old).subjectKeyId).toBeDefined();
  expect(x509Of(root).subjectKeyId).toEqual(x509Of(old).subjectKeyId);
  expect(world.read('web').chain).toHaveLength(1);
});

test('a CA that was rotated long ago is no reason to skip the overlap, or to replace a key, for those who move to it', async () => {
  const { world, rootOf, old } = await tree();
  const privateKey = { algorithm: 'ECDSA', rotationPolicy: 'Never' };
  world.certificate('pinned', 'root', { privateKey });
  world.ca('other', 'self');
  await world.run(MINUTE);
  world.annotate('other', { 'cainjector/rotation-request': '{"version":1,"id":"leak"}' });
  await world.run(MINUTE);
  world.annotate('other', { 'cainjector/rotation-request': undefined });

  const { key } = world.read('pinned');
  world.certificate('pinned', 'other');
  world.certificate('middle', 'other');
  world.issuer('root', { ca: { secretName: 'other' } });
  await world.run(DAY - MINUTE);
  expect([rootOf('pinned'), world.read('pinned').key]).toEqual([rootOf('other'), key]);
  expect(['near', 'far'].map(rootOf)).toEqual([old.sha256, old.sha256]);
  await world.run(2 * MINUTE);
  for (const name of ['near', 'far']) expect(rootOf(name)).toBe(rootOf('other'));
});

test('a leaf that was broken during a rotation follows at once when it is mended, with a new key', async () => {
  const { world, rootOf } = await tree();
  const { key } = world.read('far');
  world.certificate('far', 'middle', { duration: '1s', privateKey: { algorithm: 'ECDSA', rotationPolicy: 'Never' } });
  for (const request of ['{"version":1,"id":"leak"}', undefined]) {
    world.annotate('root', { 'cainjector/rotation-request': request });
    await world.run(MINUTE);
  }
  world.certificate('far', 'middle', YEAR);
  await world.run(MINUTE);
  expect(rootOf('far')).toBe(rootOf('root'));
  expect(world.read('far').key).not.toBe(key);
});

test('a CA that is put in, taken back and put in again still waits out its overlap', async () => {
  const world = new World();
  const first = await putOwnCa(world, 'own');
  world.issuer('own');
  world.certificate('web', 'own');
  await world.run(MINUTE);
  const before = world.secrets.get('own');
  const second = await putOwnCa(world, 'own');
  for (const secret of [before, world.secrets.get('own')]) {
    await world.run(MINUTE);
    world.putSecret(secret);
  }
  await world.run(DAY - 3 * MINUTE);
  expect(ids(world.read('web').roots)).toEqual(ids([first, second]));
  await world.run(2 * MINUTE);
  expect(ids(world.read('web').roots)).toEqual(ids([second, first]));
});

test.each([
  ['2160h', '0 2 * * sat', '30d'],
  ['96h', '0 2 * * *', '24h'],
])('a root of %s and those under it are renewed within its window', async (duration, cron, overlap) => {
  const renewal = { policy: 'RenewBefore', windows: [{ cron, windowDuration: '10m' }] };
  const { world, rootOf } = await tree({ duration, renewal }, { 'cainjector/ca-overlap': overlap });
  for (let round = 0; round < 4; round++) {
    const [before, due] = [rootOf('root'), Date.parse(world.certificates.get('root').status.renewalTime)];
    expect(due % DAY).toBe(2 * HOUR);
    await world.run(due - SECOND - world.now);
    expect(rootOf('root')).toBe(before);
    await world.run(MINUTE);
    expect(rootOf('root')).not.toBe(before);
    expect(rootOf('far')).toBe(rootOf('root'));
  }
});

test("a cross-certificate has the new root's name constraints, unless the old root has the same", async () => {
  const { world } = await tree();
  const constraintsOfCross = () => x509Of(world.read('near').chain[1]).nameConstraints;
  world.certificate('root', 'self', { nameConstraints: { permitted: { dnsDomains: ['example'] } } });
  await world.run(2 * DAY);
  expect(constraintsOfCross()).toBeDefined();
  world.renew('root');
  await world.run(2 * DAY);
  expect(constraintsOfCross()).toBeUndefined();
});

test("a root's own name, outside its constraints, does not make Go refuse the cross-certificate", async () => {
  const nameConstraints = { permitted: { dnsDomains: ['example'] } };
  const { world, rootOf, old, accepts } = await tree({ nameConstraints, dnsNames: ['ca.internal'] });
  world.certificate('near', 'root', { dnsNames: ['near.example'] });
  world.renew('root');
  await world.run(2 * DAY);
  expect(rootOf('near')).not.toBe(old.sha256);
  expect(accepts([old], 'near')).toBe(true);
});
