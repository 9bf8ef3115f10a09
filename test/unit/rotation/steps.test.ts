import { createPrivateKey, webcrypto } from 'node:crypto';
import { X509Certificate, X509CertificateGenerator } from '@peculiar/x509';
import { expect, test } from 'vitest';
import { MINUTE } from '../../../src/base/clock.ts';
import type { Served } from '../../../src/diagnose/served.ts';
import { CRDS } from '../../../src/injector/targets/kinds.ts';
import { parseCertificate } from '../../../src/pki/certificate.ts';
import { anchorsOf, isUnder, type Observation } from '../../../src/rotation/evidence.ts';
import { neededToVerify } from '../../../src/rotation/permissions.ts';
import { type StandingFacts, standingsOf } from '../../../src/rotation/standing.ts';
import {
  droppingStep,
  isAtDeadEnd,
  isPassed,
  reissuingStep,
  servingStep,
  stepsUntilSigned,
} from '../../../src/rotation/steps.ts';
import { type Generation, HOST, NEW, observed, OLD, secret, target, THIRD } from './fixtures.ts';

const BOTH = [OLD, NEW];
const WEBHOOK = 'ValidatingWebhookConfiguration';

const NOW = Date.now();

function factsWith(facts: Partial<StandingFacts> = {}): StandingFacts {
  const none = { servers: new Map(), consumers: new Map(), signedAt: new Map() };
  return { ca: NEW.ca, old: [OLD.sha256], force: false, now: NOW, ...none, ...facts };
}

/** The names of the Secrets that the old CA may leave. */
function droppable(observation: Observation, facts?: Partial<StandingFacts>) {
  return standingsOf(observation, factsWith(facts)).flatMap((each) =>
    each.mayDrop ? [each.secret.secret.secret] : [],
  );
}

/** How many steps are passed, and what the next one waits for. */
function progress(observation: Observation, force = false) {
  const steps = stepsUntilSigned(observation, NEW.ca, { kind: 'Certificate', force });
  if (observation.below.length > 0) steps.push(reissuingStep(standingsOf(observation, factsWith({ force })), force));
  return [steps.filter(isPassed).length, ...steps.filter((step) => !isPassed(step)).flatMap((step) => step.obstacles)];
}

test('until the issuer answers there is one step, which force does not pass', () => {
  const steps = stepsUntilSigned(observed([secret('tls', OLD, [OLD])]), undefined, { kind: 'Service', force: true });
  expect(steps.map(isPassed)).toEqual([false]);
  expect(steps[0]?.advice).toContain('--enable-issuer');
});

test('the targets come before the signing, and force passes only the targets', () => {
  const at = (signs: Generation, holds: Generation[]) => observed([secret('tls', signs, BOTH)], [target('tls', holds)]);
  expect(progress(at(OLD, [OLD]))).toEqual([1, `${WEBHOOK} tls does not hold it`]);
  expect(progress(at(OLD, [OLD]), true)).toEqual([2, 'Secret shop/tls has the old certificate']);
  expect(progress(at(OLD, BOTH))).toEqual([2, 'Secret shop/tls has the old certificate']);
  expect(progress(at(NEW, BOTH))).toEqual([3]);
});

test('a kind that cannot be listed may hide a target, so it is waited for', () => {
  const observation = observed([secret('tls', NEW, BOTH)]);
  observation.targets.unlisted.push({ resource: CRDS.resource, error: new Error('denied') });
  expect(progress(observation)).toEqual([
    1,
    'customresourcedefinitions.apiextensions.k8s.io cannot be listed (denied)',
  ]);
});

test('a Certificate under the CA publishes it, has it trusted, and is reissued; force waits for the last', () => {
  const at = (signs: Generation, publishes: Generation[], holds: Generation[]) =>
    observed([secret('root', NEW, BOTH), secret('leaf', signs, publishes)], [target('leaf', holds)]);
  expect(progress(at(OLD, [OLD], [OLD]))).toEqual([3, 'Secret shop/leaf does not have the new CA in ca.crt']);
  expect(progress(at(OLD, BOTH, [OLD]), true)).toEqual([3, `${WEBHOOK} leaf does not hold it`]);
  expect(progress(at(OLD, BOTH, BOTH))).toEqual([3, 'Secret shop/leaf has the old certificate']);
  expect(progress(at(NEW, BOTH, [OLD]), true)).toEqual([4]);
  expect(progress(at(NEW, BOTH, BOTH))).toEqual([4]);
});

test.each<[string, Partial<Served>, string[]]>([
  ['serves the new certificate', { chain: [NEW.leaf] }, []],
  ['serves the old one', { chain: [OLD.leaf] }, ['Pod shop/a still serves the old certificate']],
  ['serves another for the same name', { chain: [THIRD.leaf] }, ['Pod shop/a serves a certificate from another CA']],
  ['belongs to another source', { chain: [THIRD.leaf], host: 'other.shop.svc' }, []],
  ['gave no handshake', { unverified: 'Pod shop/a is silent.' }, ['Pod shop/a is silent']],
  ['is down', { unverified: 'It has no ready endpoint.', down: true }, []],
])('a server that %s', (_, served, obstacles) => {
  const own = target('tls', BOTH);
  const facts = factsWith({ servers: new Map([[own, [{ what: 'Pod shop/a', host: HOST, ...served }]]]) });
  const standings = standingsOf(observed([secret('tls', NEW, BOTH)], [own]), facts);
  expect(servingStep(standings, facts).obstacles).toEqual(obstacles);
  expect(standings[0].mayDrop).toBe(obstacles.length === 0);
});

test('a chain with a cross-certificate is under the new CA, and an old leaf is not for sending one', async () => {
  const algorithm = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
  const pkcs8 = createPrivateKey(OLD.made.key).export({ type: 'pkcs8', format: 'der' });
  const { subject, publicKey } = new X509Certificate(NEW.made.cert);
  const made = await X509CertificateGenerator.create({
    subject,
    publicKey,
    issuer: new X509Certificate(OLD.made.cert).subject,
    signingKey: await webcrypto.subtle.importKey('pkcs8', pkcs8, algorithm, false, ['sign']),
    signingAlgorithm: algorithm,
  });
  const cross = parseCertificate(Buffer.from(made.rawData))!;
  expect(isUnder([NEW.leaf, cross], [OLD.ca])).toBe(true);
  expect(anchorsOf([NEW.leaf, cross], [OLD.ca, NEW.ca])).toEqual([NEW.ca]);
  expect(isUnder([OLD.leaf, cross, NEW.ca], [NEW.ca])).toBe(false);
  expect(droppable(observed([{ ...secret('tls', NEW, BOTH), chain: [NEW.leaf, cross] }]))).toEqual(['tls']);
});

test('a leaf that lags holds up the CAs above it, and nothing else', () => {
  const tree = (holds: Generation[]) => {
    const far = { ...secret('far', NEW, BOTH), above: ['Secret shop/middle'] };
    const secrets = [secret('middle', NEW, BOTH), secret('near', NEW, BOTH), far];
    return observed([secret('root', NEW, BOTH), ...secrets], [target('far', holds)]);
  };
  expect(droppable(tree([OLD]))).toEqual(['near']);
  expect(droppable(tree(BOTH))).toEqual(['root', 'middle', 'near', 'far']);
});

test('waiting ends at a broken Certificate once the others are done, and force drops the CA above it too', () => {
  const tree = (good: Generation[], broken?: string) =>
    observed([secret('root', NEW, BOTH), secret('good', NEW, good), { ...secret('bad', OLD, [OLD]), broken }]);
  const ends = (observation: Observation) =>
    isAtDeadEnd(observation, standingsOf(observation, factsWith()), [OLD.sha256]);
  expect([tree(BOTH, 'InvalidSpec'), tree([NEW]), tree([NEW], 'InvalidSpec')].map(ends)).toEqual([false, false, true]);
  expect(droppable(tree(BOTH, 'InvalidSpec'))).toEqual(['good']);
  expect(droppable(tree(BOTH, 'InvalidSpec'), { force: true })).toEqual(['root', 'good']);
  expect(droppable(tree(BOTH), { force: true })).toEqual(['good']);
});

test('unverified Pods get two minutes from the last change that such a Pod has to load', () => {
  const own = target('a', BOTH);
  const tree = observed(
    [secret('root', NEW, BOTH), ...['a', 'b', 'unmounted'].map((name) => secret(name, NEW, BOTH))],
    [own],
  );
  const signedAt = new Map(Object.entries({ 'Secret shop/a': NOW, 'Secret shop/b': NOW + MINUTE }));
  const pod = (name: string) => ({ namespace: 'shop', name });
  const after = (minutes: number, startedAt = 0, facts = {}) => {
    const consumers = new Map(['a', 'b'].map((name) => [`shop/${name}`, [{ pod: pod(name), startedAt } as never]]));
    return droppable(tree, { now: NOW + minutes * MINUTE, signedAt, consumers, ...facts });
  };
  const all = ['root', 'a', 'b', 'unmounted'];
  expect(after(2.9)).toEqual(['unmounted']);
  expect(after(3)).toEqual(all);
  expect(after(1, 0, { force: true })).toEqual(all);
  // One that started after the change has it, and so has one that serves it. Either still waits for its peer.
  expect(after(1.1, NOW + MINUTE + 1000)).toEqual(all);
  const serving = (...names: string[]) => ({
    servers: new Map([[own, names.map((name) => ({ what: name, pod: pod(name), host: HOST, chain: [NEW.leaf] }))]]),
  });
  expect(after(1, 0, serving('a'))).toEqual(['unmounted']);
  expect(after(1, 0, serving('a', 'b'))).toEqual(all);
  tree.below[1].firstIssuedAt = NOW;
  expect(after(2)).toEqual(all);
});

test('the old CA must leave ca.crt, and then every target, even one that names another Secret', () => {
  const left = (publishes: Generation[], targets: Parameters<typeof observed>[1]) => {
    const observation = observed([secret('tls', NEW, publishes)], targets);
    return droppingStep(observation, standingsOf(observation, factsWith()), [OLD.sha256]).obstacles;
  };
  expect(left(BOTH, [target('tls', BOTH)])).toEqual(['Secret shop/tls still has it in ca.crt']);
  expect(left([NEW], [target('tls', BOTH)])).toEqual([`${WEBHOOK} tls still trusts it`]);
  expect(left([NEW], [target('other', [OLD])])).toEqual([expect.stringContaining(`cainjector/distrust=${OLD.sha256}`)]);
  expect(left([NEW], [target('tls', [NEW])])).toEqual([]);
});

test('a port-forward is asked for only where it could verify a server', () => {
  const unverified = { what: '', host: HOST, unverified: 'No answer.', service: { namespace: 'shop', name: 'web' } };
  const needed = (served: Partial<Served>, mayForward = true) =>
    neededToVerify([{ ...unverified, ...served }], mayForward).map(
      ({ verb, resource }) => `${verb} ${resource.plural}`,
    );
  const toFind = ['get services', 'list endpointslices'];
  expect(needed({})).toEqual([...toFind, 'get pods', 'create pods']);
  expect(needed({}, false)).toEqual(toFind);
  expect(needed({ isNoPod: true })).toEqual(toFind);
  for (const served of [{ service: undefined }, { unverified: undefined }, { down: true }])
    expect(needed(served)).toEqual([]);
});
