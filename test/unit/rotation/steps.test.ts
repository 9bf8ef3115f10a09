import { expect, test } from 'vitest';
import type { Served } from '../../../src/diagnose/served.ts';
import { CRDS } from '../../../src/injector/targets/kinds.ts';
import type { Observation } from '../../../src/rotation/evidence.ts';
import { neededToVerify } from '../../../src/rotation/permissions.ts';
import { droppingStep, isPassed, servingStep, stepsUntilSigned } from '../../../src/rotation/steps.ts';
import { type Generation, HOST, NEW, observed, OLD, secret, target, THIRD } from './fixtures.ts';

const BOTH = [OLD, NEW];
const WEBHOOK = 'ValidatingWebhookConfiguration';

/** How many steps are passed, and what the next one waits for. */
function progress(observation: Observation, force = false) {
  const steps = stepsUntilSigned(observation, NEW.ca, { kind: 'Certificate', force });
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
  const options = { ca: NEW.ca, old: [OLD.sha256], force: false, now: Date.now() };
  const servers = [{ what: 'Pod shop/a', host: HOST, ...served }];
  expect(servingStep(observed([secret('tls', NEW, BOTH)]), servers, options).obstacles).toEqual(obstacles);
});

test('the old CA must leave ca.crt, and then every target, even one that names another Secret', () => {
  const left = (publishes: Generation[], targets: Parameters<typeof observed>[1]) =>
    droppingStep(observed([secret('tls', NEW, publishes)], targets), [OLD.sha256]).obstacles;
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
