import { beforeAll, describe, expect, test } from 'vitest';
import {
  admissionCall,
  apiService,
  base64,
  bundlesOf,
  caSecret,
  certificate,
  certificateCrd,
  certificateSecret,
  conversionCrd,
  crd,
  eventsOf,
  eventually,
  eventuallyPasses,
  fromCertificate,
  fromSecret,
  INJECT_APISERVER_CA,
  INJECT_FROM_SECRET,
  installCrd,
  isWrite,
  makeCa,
  mutatingWebhook,
  namespace,
  readBundle,
  TARGET_KINDS,
  useCluster,
  validatingWebhook,
  waitForBundle,
  waitForEvent,
  withCa,
  type Controller,
  type KubeObject,
} from '../../../harness/vitest.ts';
import { expectProblem, expectReady, readiness } from './reports.ts';

const cluster = useCluster();
let controller: Controller;
beforeAll(async () => {
  await installCrd(cluster.api, certificateCrd());
  controller = await cluster.startController();
});

async function secretSource() {
  const ca = await makeCa();
  const secret = await cluster.api.create(caSecret(ca.cert));
  return { ca, secret, annotations: fromSecret(secret) };
}

async function certificateSource() {
  const ca = await makeCa();
  const source = await cluster.api.create(certificate());
  const secret = await cluster.api.create(certificateSecret(source, ca.cert));
  return { ca, source, secret, annotations: fromCertificate(source) };
}

const apiServerSource = async () => ({ ca: cluster.ca, annotations: { [INJECT_APISERVER_CA]: 'true' } });

/** Injects a new target. By then the controller has seen every earlier change to that kind. */
async function injectAnother(build: (options: object) => KubeObject = validatingWebhook) {
  const { ca, annotations } = await secretSource();
  const target = await cluster.api.create(build({ annotations }));
  await waitForBundle(cluster.api, target, [ca]);
  await waitForEvent(cluster.api, target, 'Injected');
}

describe.for(Object.entries(TARGET_KINDS))('%s', ([kind, build]) => {
  test.for([
    ['a Secret', secretSource],
    ['a Certificate', certificateSource],
    ['the API server', apiServerSource],
  ] as const)('gets the CA of %s, and an Event and the metrics say so', async ([, makeSource]) => {
    const { ca, annotations } = await makeSource();
    const target = await cluster.api.create(build({ annotations, webhooks: 3 }));
    await waitForBundle(cluster.api, target, [ca]);

    const event = await waitForEvent(cluster.api, target, 'Injected');
    expect(event).toMatchObject({ type: 'Normal', involvedObject: { uid: target.metadata.uid } });
    await expectReady(controller, target);
    const metrics = await controller.metrics();
    const expiry = metrics.value('cainjector_target_ca_expiry_timestamp_seconds', { kind, name: target.metadata.name });
    expect(expiry).toBe(ca.notAfter.getTime() / 1000);
    expect(metrics.sum('cainjector_writes_total', { kind })).toBeGreaterThan(0);
    expect(metrics.sum('cainjector_injection_duration_seconds_count', { kind })).toBeGreaterThan(0);
  });

  test('gets its placeholder replaced, and then follows its Secret', async () => {
    const { ca, secret, annotations } = await secretSource();
    const target = await cluster.api.create(build({ annotations, caBundle: '\n' }));
    await waitForBundle(cluster.api, target, [ca]);
    const next = await makeCa();
    await cluster.api.apply(withCa(secret, next.cert));
    await waitForBundle(cluster.api, target, [ca, next]);
  });
});

describe('a real call fails before injection and succeeds after it', () => {
  async function expectInjectionToMend(target: KubeObject, annotations: Record<string, string>, call: () => unknown) {
    await eventuallyPasses(() => expect(call()).rejects.toThrow('x509: certificate signed by unknown authority'));
    await cluster.api.annotate(target, annotations);
    return eventually(async () => (await call()) ?? true);
  }

  test.for([
    ['validating', validatingWebhook],
    ['mutating', mutatingWebhook],
  ] as const)('to a %s webhook', async ([, build]) => {
    const { ca, annotations } = await secretSource();
    const server = await cluster.startWebhook({ ca });
    const target = await cluster.api.create(build({ clientConfig: server.clientConfig, intercept: true }));
    await expectInjectionToMend(target, annotations, () => admissionCall(cluster.api, target));
    expect(server.calls).toBe(1);
  });

  test('to a conversion webhook', async () => {
    const { ca, annotations } = await certificateSource();
    const { clientConfig } = await cluster.startWebhook({ ca });
    const target = await installCrd(cluster.api, conversionCrd({ clientConfig }));
    const widget = { kind: 'Widget', metadata: { name: 'one', namespace: 'default' }, size: 3 };
    await cluster.api.create({ ...widget, apiVersion: `${target.spec.group}/v1` });

    const asV2 = { ...widget, apiVersion: `${target.spec.group}/v2` };
    expect(await expectInjectionToMend(target, annotations, () => cluster.api.get(asV2))).toMatchObject(asV2);
  });

  test('to an aggregated API', async () => {
    const { ca, annotations } = await secretSource();
    const { clientConfig } = await cluster.startWebhook({ ca });
    const target = await cluster.api.create(apiService({ clientConfig }));
    const list = () => cluster.api.request('GET', `/apis/${target.spec.group}/v1/greetings`);
    expect(await expectInjectionToMend(target, annotations, list)).toMatchObject({ kind: 'GreetingList' });
  });
});

describe('sources', () => {
  test('a Secret comes before a Certificate, and a Certificate before the API server', async () => {
    const [first, second, third] = [await secretSource(), await certificateSource(), await apiServerSource()];
    const lastTwo = { ...third.annotations, ...second.annotations };
    const withAll = await cluster.api.create(validatingWebhook({ annotations: { ...lastTwo, ...first.annotations } }));
    const withTwo = await cluster.api.create(validatingWebhook({ annotations: lastTwo }));
    await waitForBundle(cluster.api, withAll, [first.ca]);
    await waitForBundle(cluster.api, withTwo, [second.ca]);
  });

  test('a target that exists before its Secret is injected when the Secret appears', async () => {
    const ca = await makeCa();
    const home = namespace();
    const secret = caSecret(ca.cert, { namespace: home.metadata.name });
    const target = await cluster.api.create(validatingWebhook({ annotations: fromSecret(secret) }));
    await expectProblem(cluster.api, controller, target, 'SourceNotFound');
    await cluster.api.create(home);
    await cluster.api.create(secret);
    await waitForBundle(cluster.api, target, [ca]);
    await expectReady(controller, target);
  });

  test('a target waits for its Certificate and its Secret, and ignores copies in another namespace', async () => {
    const [ca, copied] = [await makeCa(), await makeCa()];
    const source = certificate();
    const target = await cluster.api.create(validatingWebhook({ annotations: fromCertificate(source) }));
    await expectProblem(cluster.api, controller, target, 'SourceNotFound');

    const elsewhere = await cluster.api.create(namespace());
    const copy = certificate({ name: source.metadata.name, namespace: elsewhere.metadata.name });
    await cluster.api.create(copy);
    await cluster.api.create(certificateSecret(copy, copied.cert));
    await cluster.api.create(source);
    await controller.waitForLog(source.spec.secretName);
    await cluster.api.create(certificateSecret(source, ca.cert));
    await waitForBundle(cluster.api, target, [ca]);
  });

  test('a Certificate is followed through a renewal, and to another Secret', async () => {
    const { ca, source, secret, annotations } = await certificateSource();
    const [renewed, moved] = [await makeCa(), await makeCa()];
    const target = await cluster.api.create(validatingWebhook({ annotations }));
    await waitForBundle(cluster.api, target, [ca]);
    await cluster.api.apply(withCa(secret, renewed.cert));
    await waitForBundle(cluster.api, target, [ca, renewed]);

    const changed = await cluster.api.patch(source, { spec: { secretName: `${source.metadata.name}-moved` } });
    await cluster.api.create(certificateSecret(changed, moved.cert));
    await waitForBundle(cluster.api, target, [ca, renewed, moved]);
  });

  test('a deleted Secret leaves the bundle as it is, and one made again is read', async () => {
    const { ca, secret, annotations } = await secretSource();
    const target = await cluster.api.create(validatingWebhook({ annotations }));
    await waitForBundle(cluster.api, target, [ca]);
    await cluster.api.delete(secret);
    await expectProblem(cluster.api, controller, target, 'SourceNotFound');
    expect(await readBundle(cluster.api, target)).toBe(ca.cert);

    const next = await makeCa();
    await cluster.api.create(withCa(secret, next.cert));
    await waitForBundle(cluster.api, target, [ca, next]);
  });

  test('a Secret that withdraws its opt-in is no longer read', async () => {
    const { ca, secret, annotations } = await secretSource();
    const target = await cluster.api.create(validatingWebhook({ annotations }));
    await waitForBundle(cluster.api, target, [ca]);
    const data = { 'ca.crt': base64((await makeCa()).cert) };
    await cluster.api.patch(secret, { metadata: { annotations: null }, data });
    await expectProblem(cluster.api, controller, target, 'SourceNotAllowed');
    expect(await readBundle(cluster.api, target)).toBe(ca.cert);
  });

  test('the last of many quick changes arrives, and they are not taken for a fight', async () => {
    const { ca, secret, annotations } = await secretSource();
    const target = await cluster.api.create(validatingWebhook({ annotations }));
    const all = [ca];
    for (let change = 0; change < 11; change++) {
      await waitForBundle(cluster.api, target, all);
      all.push(await makeCa());
      await cluster.api.apply(withCa(secret, all.at(-1)!.cert));
    }
    await waitForBundle(cluster.api, target, all);
    await expectReady(controller, target);
    expect(controller.lines('Contested')).toEqual([]);
  });

  test('one change of a Secret reaches every target that names it', async () => {
    const { ca, secret, annotations } = await secretSource();
    const builders = Object.values(TARGET_KINDS).flatMap((build) => [build, build]);
    const targets = await Promise.all(builders.map((build) => cluster.api.create(build({ annotations }))));
    for (const target of targets) await waitForBundle(cluster.api, target, [ca]);
    const next = await makeCa();
    await cluster.api.apply(withCa(secret, next.cert));
    for (const target of targets) await waitForBundle(cluster.api, target, [ca, next]);
  });
});

describe('targets', () => {
  test('each webhook is merged with its own old value, and one added later is injected too', async () => {
    const { ca, annotations } = await secretSource();
    const own = await makeCa();
    const target = validatingWebhook({ annotations, webhooks: 3 });
    const later = target.webhooks.pop();
    target.webhooks[1].clientConfig.caBundle = base64(own.cert);
    const bundles = async () => bundlesOf(await cluster.api.get(target));
    await cluster.api.create(target);
    await eventuallyPasses(async () => expect(await bundles()).toEqual([ca.cert, own.cert + ca.cert]));

    await cluster.api.patch(target, [{ op: 'add', path: '/webhooks/0', value: later }]);
    await eventuallyPasses(async () => expect(await bundles()).toEqual([ca.cert, ca.cert, own.cert + ca.cert]));
  });

  test('a placeholder that a deploy tool puts back is replaced again', async () => {
    const { ca, annotations } = await secretSource();
    const manifest = validatingWebhook({ annotations, caBundle: '\n' });
    for (let deployment = 0; deployment < 2; deployment++) {
      expect(bundlesOf(await cluster.api.apply(manifest))).toEqual(['\n']);
      await waitForBundle(cluster.api, manifest, [ca]);
    }
    await expectReady(controller, manifest);
  });

  test('a target that is deleted loses its metrics, and is injected when it is made again', async () => {
    const { ca, annotations } = await secretSource();
    const manifest = mutatingWebhook({ annotations });
    await cluster.api.create(manifest);
    await expectReady(controller, manifest);
    await cluster.api.delete(manifest);
    await eventuallyPasses(async () => expect((await controller.metrics()).text).not.toContain(manifest.metadata.name));
    await cluster.api.create(manifest);
    await waitForBundle(cluster.api, manifest, [ca]);
  });

  test('a target that names another source follows that one', async () => {
    const [first, second] = [await secretSource(), await secretSource()];
    const target = await cluster.api.create(conversionCrd({ annotations: first.annotations }));
    await waitForBundle(cluster.api, target, [first.ca]);
    await cluster.api.annotate(target, second.annotations);
    await waitForBundle(cluster.api, target, [first.ca, second.ca]);
  });

  test('a target that loses its annotation keeps its bundle and is forgotten', async () => {
    const { ca, secret, annotations } = await secretSource();
    const released = await cluster.api.create(validatingWebhook({ annotations }));
    const kept = await cluster.api.create(validatingWebhook({ annotations }));
    await expectReady(controller, released);
    await cluster.api.annotate(released, { [INJECT_FROM_SECRET]: null });
    await eventuallyPasses(async () => expect(await readiness(controller, released)).toEqual([]));

    const next = await makeCa();
    await cluster.api.apply(withCa(secret, next.cert));
    await waitForBundle(cluster.api, kept, [ca, next]);
    expect(await readBundle(cluster.api, released)).toBe(ca.cert);
  });

  test('a target that is being deleted is skipped', async () => {
    const target = validatingWebhook();
    target.metadata.finalizers = ['example.com/hold'];
    await cluster.api.create(target);
    await cluster.api.delete(target);
    await cluster.api.annotate(target, (await secretSource()).annotations);
    await injectAnother();
    expect(await readBundle(cluster.api, target)).toBe('');
  });

  test('an annotated CRD with no conversion gets no write and no warning, until it has one', async () => {
    const { ca, annotations } = await secretSource();
    const target = await cluster.api.create(crd({ annotations }));
    await injectAnother(conversionCrd);
    const writes = (await cluster.controller.requests()).filter(isWrite);
    expect(writes.map(({ name }) => name)).not.toContain(target.metadata.name);
    expect(await eventsOf(cluster.api, target)).toEqual([]);
    expect(await readiness(controller, target)).not.toContainEqual(expect.objectContaining({ value: 0 }));

    await cluster.api.patch(target, { spec: { conversion: conversionCrd().spec.conversion } });
    await waitForBundle(cluster.api, target, [ca]);
  });

  test('a CRD that ships with a placeholder becomes Established by the injection', async () => {
    const { annotations } = await secretSource();
    const target = await cluster.api.create(conversionCrd({ annotations, caBundle: '\n' }));
    await eventuallyPasses(async () => {
      const { status } = await cluster.api.get(target);
      expect(status.conditions).toContainEqual(expect.objectContaining({ type: 'Established', status: 'True' }));
    });
  });

  test('a CRD whose bundle is removed is injected again, though only its metadata is watched', async () => {
    const { ca, annotations } = await secretSource();
    const target = await cluster.api.create(conversionCrd({ annotations }));
    await waitForBundle(cluster.api, target, [ca]);
    await cluster.api.patch(target, [{ op: 'remove', path: '/spec/conversion/webhook/clientConfig/caBundle' }]);
    await waitForBundle(cluster.api, target, [ca]);
  });

  test('a configuration with no webhooks yet is no problem', async () => {
    const { annotations } = await secretSource();
    const target = await cluster.api.create(validatingWebhook({ annotations, webhooks: 0 }));
    await injectAnother();
    expect(await cluster.api.get(target)).toEqual(target);
    expect(await eventsOf(cluster.api, target)).toEqual([]);
  });
});

test("all of the above needed no more than upstream's permissions", async () => {
  await injectAnother();
  const requests = await cluster.controller.requests();
  expect(requests.filter(isWrite)).not.toEqual([]);
  expect(requests.filter(({ status }) => status === 403)).toEqual([]);
});
