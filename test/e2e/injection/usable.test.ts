// Ready means that the call can work: the CA is one that Go can use, it fits, and nothing locks us out.
import { beforeAll, describe, expect, test } from 'vitest';
import { joinPem, manyCas } from '../../../harness/bulk-certificates.ts';
import {
  draftCa,
  EXTENSIONS,
  integer,
  keyOf,
  sequence,
  signDraft,
  toPem,
  TRUE,
} from '../../../harness/raw-certificates.ts';
import {
  admissionCall,
  caSecret,
  certificate,
  certificateCrd,
  certificateSecret,
  configMap,
  conversionCrd,
  eventually,
  eventuallyPasses,
  eventsOf,
  fromCertificate,
  fromSecret,
  INJECT_FROM_CERTIFICATE,
  installCrd,
  isWrite,
  makeCa,
  mutatingWebhook,
  nameOf,
  readBundle,
  ref,
  uniqueName,
  useCluster,
  validatingWebhook,
  waitForBundle,
  waitForEvent,
  withCa,
} from '../../../harness/vitest.ts';
import { from, WIDE_PERMISSIONS } from '../sources/scene.ts';
import { expectProblem, expectReady, readiness } from './reports.ts';

const cluster = useCluster({ permissions: WIDE_PERMISSIONS });
const [old, current, other, next] = await Promise.all([makeCa(), makeCa(), makeCa(), makeCa()]);
const sha256 = (ca) => ca.x509.fingerprint256.replaceAll(':', '').toLowerCase();
const patchesOf = async ({ metadata }) =>
  (await cluster.controller.requests()).filter((request) => isWrite(request) && request.name === metadata.name);

let controller;
beforeAll(async () => {
  controller = await cluster.startController(['--enable-configmaps-injectable', '--target-selector=!lockout']);
});

/** Once this is injected, the controller has seen everything before it. */
async function laterEffect() {
  const source = await cluster.api.create(caSecret(current.cert));
  const target = await cluster.api.create(validatingWebhook({ annotations: fromSecret(source) }));
  await waitForBundle(cluster.api, target, [current]);
}

describe('a CA that Go cannot use', () => {
  const odd = (changes) => ({ cert: toPem(signDraft(draftCa('odd', changes))) });
  const twice = { id: EXTENSIONS.basicConstraints, critical: true, value: sequence(TRUE) };

  async function working() {
    const webhook = await cluster.startWebhook();
    await webhook.useCa(current);
    const source = await cluster.api.create(caSecret(current.cert));
    const annotations = from(`secret:${nameOf(source)}`, { rotation: 'replace' });
    const target = await cluster.api.create(
      validatingWebhook({ annotations, clientConfig: webhook.clientConfig, intercept: true }),
    );
    await eventuallyPasses(() => admissionCall(cluster.api, target));
    return { source, target };
  }

  test.each([
    ['explicit EC parameters', { key: keyOf('explicit P-256') }],
    ['secp256k1', { key: keyOf('secp256k1') }],
    ['brainpool', { key: keyOf('brainpool') }],
    ['Ed448', { key: keyOf('Ed448') }],
    ['a duplicate extension', { extensions: [twice, twice] }],
  ])('with %s leaves a working bundle alone, and is copied beside a usable one', async (_, changes) => {
    const ca = odd(changes);
    const { source, target } = await working();
    await cluster.api.update(withCa(source, ca.cert));
    expect(await expectProblem(cluster.api, controller, target, 'SourceInvalid')).toMatch(
      /no certificate that the API server can use. The certificate "CN=odd" /,
    );
    expect(await readBundle(cluster.api, target)).toBe(current.cert);
    await admissionCall(cluster.api, target);

    const copy = await cluster.api.create(configMap({}, { annotations: fromSecret(source) }));
    await waitForBundle(cluster.api, copy, [ca]);

    await cluster.api.update(withCa(source, ca.cert + current.cert));
    await waitForBundle(cluster.api, target, [ca, current]);
    await expectReady(controller, target);
    await admissionCall(cluster.api, target);
  });

  test('with a negative serial is injected, removes nothing, and is reported where the API server refuses it', async () => {
    const ca = odd({ serial: integer(0x80, 1) });
    const { source, target } = await working();
    await cluster.api.update(withCa(source, ca.cert));
    await waitForBundle(cluster.api, target, [current, ca]);
    await admissionCall(cluster.api, target);

    const alone = await cluster.api.create(validatingWebhook({ caBundle: ca.cert, intercept: true }));
    const failure = await eventually(() =>
      admissionCall(cluster.api, alone).catch((error) => error.message.includes('failed calling') && error.message),
    );
    if (failure.includes('unable to load root certificates'))
      expect(await expectProblem(cluster.api, controller, target, 'SourceInvalid')).toContain('negative serial');
    else await expectReady(controller, target);
  });
});

describe('the size of a bundle', () => {
  const publicBundle = manyCas(150, 1480);

  test('sources that cannot fit cause no request, however often the target changes, and the others go on', async () => {
    const source = await cluster.api.create(caSecret(joinPem(publicBundle)));
    const target = await cluster.api.create(validatingWebhook({ annotations: fromSecret(source), webhooks: 30 }));
    expect(await expectProblem(cluster.api, controller, target, 'NotInjectable')).toMatch(
      /too large.*30 fields.*fewer certificates/,
    );
    for (let edit = 0; edit < 51; edit++)
      await cluster.api.patch(target, { metadata: { labels: { edit: `${edit}` } } });
    await waitForBundle(
      cluster.api,
      await cluster.api.create(validatingWebhook({ annotations: fromSecret(source), webhooks: 6 })),
      publicBundle,
    );
    expect(await patchesOf(target)).toEqual([]);
  });

  test.each([
    [
      'a webhook configuration',
      (caBundle, annotations) => validatingWebhook({ caBundle, annotations, webhooks: 30 }),
      44,
    ],
    ['a CRD', (caBundle, annotations) => conversionCrd({ caBundle, annotations }), 990],
    ['a ConfigMap', (caBundle, annotations) => configMap({ 'ca.crt': caBundle }, { annotations }), 940],
  ])('the oldest leftovers leave %s until the current CA fits', async (_, build, count) => {
    const [leftovers, fresh] = [manyCas(count), manyCas(Math.ceil(count / 8))];
    const source = await cluster.api.create(caSecret(joinPem(fresh)));
    const target = await cluster.api.create(build(joinPem(leftovers), fromSecret(source)));
    expect(await waitForEvent(cluster.api, target, 'BundleTrimmed')).toMatchObject({ type: 'Warning' });
    const bundle = await readBundle(cluster.api, target);
    const kept = leftovers.filter(({ cert }) => bundle.includes(cert)).length;
    expect(kept).toBeGreaterThan(count * 0.75);
    expect(kept).toBeLessThan(count);
    expect(bundle === joinPem([...leftovers.slice(-kept), ...fresh])).toBe(true);
    await expectReady(controller, target);
    expect((await patchesOf(target)).filter(({ status }) => status !== 200 && status !== 409)).toEqual([]);
  });

  test('a partial read trims nothing', async () => {
    const leftovers = joinPem(manyCas(44));
    const source = await cluster.api.create(caSecret(joinPem(manyCas(6))));
    const missing = caSecret(current.cert);
    const annotations = from(`secret:${nameOf(source)}, secret:${nameOf(missing)}`);
    const target = await cluster.api.create(validatingWebhook({ caBundle: leftovers, annotations, webhooks: 30 }));
    expect(await expectProblem(cluster.api, controller, target, 'NotInjectable')).toContain(
      `${nameOf(missing)} does not exist`,
    );
    expect(await patchesOf(target)).toEqual([]);
    await cluster.api.create(missing);
    await expectReady(controller, target);
    expect(await readBundle(cluster.api, target)).toContain(current.cert);
  });
});

describe('cainjector/distrust', () => {
  const distrust = (object, ...entries) => cluster.api.annotate(object, { 'cainjector/distrust': entries.join(', ') });

  test.each(['source', 'target'])('on the %s takes out a leftover, and nothing that a source gives', async (where) => {
    const source = await cluster.api.create(caSecret(current.cert));
    const target = await cluster.api.create(
      validatingWebhook({ annotations: fromSecret(source), caBundle: old.cert + other.cert }),
    );
    await waitForBundle(cluster.api, target, [old, other, current]);
    await distrust({ source, target }[where], `sha256 Fingerprint=${old.x509.fingerprint256}`, sha256(current));
    await waitForBundle(cluster.api, target, [other, current]);
    expect(await expectProblem(cluster.api, controller, target, 'StillTrusted')).toContain(
      `the source secret:${nameOf(source)} still gives it`,
    );
    await cluster.api.update(withCa(await cluster.api.get(source), next.cert));
    await waitForBundle(cluster.api, target, [other, next]);
    await expectReady(controller, target);
  });

  test("on a Certificate's Secret does so too", async () => {
    await installCrd(cluster.api, certificateCrd());
    const source = await cluster.api.create(certificate());
    await distrust(await cluster.api.create(certificateSecret(source, current.cert)), sha256(old));
    const target = await cluster.api.create(
      validatingWebhook({ annotations: fromCertificate(source), caBundle: old.cert }),
    );
    await waitForBundle(cluster.api, target, [current]);
  });

  test.each(['source', 'target'])('on the %s acts while another source is missing', async (where) => {
    const [source, missing] = [await cluster.api.create(caSecret(old.cert)), caSecret(other.cert)];
    const annotations = from(`secret:${nameOf(source)}, secret:${nameOf(missing)}`);
    const target = await cluster.api.create(validatingWebhook({ annotations }));
    await waitForBundle(cluster.api, target, [old]);
    await cluster.api.update(withCa(source, current.cert));
    await waitForBundle(cluster.api, target, [old, current]);
    await distrust({ source, target }[where], sha256(old));
    await waitForBundle(cluster.api, target, [current]);
  });

  test('acts on a target whose only source is missing, and says so when that would empty the bundle', async () => {
    const annotations = from(`secret:${nameOf(caSecret(other.cert))}`, { distrust: sha256(old) });
    const target = await cluster.api.create(validatingWebhook({ annotations, caBundle: old.cert + current.cert }));
    await waitForBundle(cluster.api, target, [current]);
    await distrust(target, sha256(current));
    expect(await expectProblem(cluster.api, controller, target, 'StillTrusted')).toMatch(
      /no source gives a CA to take its place.* does not exist/,
    );
    await waitForBundle(cluster.api, target, [current]);
  });

  test('on one of two sources acts after a restart, and says why not where the origin is unknown', async () => {
    const [ours, theirs] = await Promise.all([old, other].map((ca) => cluster.api.create(caSecret(ca.cert))));
    const annotations = from(`secret:${nameOf(ours)}, secret:${nameOf(theirs)}`);
    // The controller of the other tests leaves this label alone.
    const webhook = validatingWebhook({ annotations, caBundle: next.cert });
    const target = await cluster.api.create({
      ...webhook,
      metadata: { ...webhook.metadata, labels: { lockout: 'no' } },
    });
    const start = () => cluster.startController(['--target-selector=lockout=no']);
    const first = await start();
    await waitForBundle(cluster.api, target, [next, old, other]);
    await first.stop();

    await cluster.api.update(withCa(ours, current.cert));
    await distrust(ours, sha256(old), sha256(next));
    const second = await start();
    await waitForBundle(cluster.api, target, [next, other, current]);
    const message = await expectProblem(cluster.api, second, target, 'StillTrusted');
    expect(message).toContain(`annotate the target itself with cainjector/distrust=${sha256(next)}`);
    const status = await cluster.run(['status', `vwc/${target.metadata.name}`, '-o', 'json']);
    expect(JSON.parse(status.stdout).items).toMatchObject([{ ready: false, reason: 'StillTrusted', message }]);

    await distrust(target, sha256(next));
    await waitForBundle(cluster.api, target, [other, current]);
    await expectReady(second, target);
    // This is format version 1, which every later release must read.
    expect(JSON.parse((await cluster.api.get(target)).metadata.annotations['cainjector/origins'])).toEqual({
      version: 1,
      from: { [`secret:${nameOf(ours)}`]: [sha256(current)], [`secret:${nameOf(theirs)}`]: [sha256(other)] },
    });
    await cluster.api.delete(target);
  });

  test('on one of several sources removes what that one gave, and not what another did', async () => {
    const [ours, theirs] = [
      await cluster.api.create(caSecret(old.cert)),
      await cluster.api.create(caSecret(other.cert)),
    ];
    const annotations = from(`secret:${nameOf(ours)}, secret:${nameOf(theirs)}`);
    const target = await cluster.api.create(validatingWebhook({ annotations }));
    await waitForBundle(cluster.api, target, [old, other]);
    await cluster.api.update(withCa(theirs, next.cert));
    await waitForBundle(cluster.api, target, [old, other, next]);
    // Giving the other's CA for a moment does not make it ours.
    await cluster.api.update(withCa(ours, other.cert + current.cert));
    await waitForBundle(cluster.api, target, [old, other, next, current]);
    await cluster.api.update(withCa(ours, current.cert));
    await distrust(ours, sha256(old), sha256(other));
    await waitForBundle(cluster.api, target, [other, next, current]);
    await expectProblem(cluster.api, controller, target, 'StillTrusted');
  });

  test.each(['source', 'target'])('with a mistake on the %s is reported, and stops nothing', async (where) => {
    const source = await cluster.api.create(caSecret(current.cert));
    const target = await cluster.api.create(validatingWebhook({ annotations: fromSecret(source), caBundle: old.cert }));
    const annotated = await distrust({ source, target }[where], 'abc', sha256(old));
    const message = await expectProblem(cluster.api, controller, target, 'InvalidAnnotation');
    expect(message).toContain(`${annotated.metadata.name} has "abc" in the annotation cainjector/distrust`);
    await waitForBundle(cluster.api, target, [current]);
  });
});

test('inject-ca-from: none means not annotated', async () => {
  const none = { [INJECT_FROM_CERTIFICATE]: 'none' };
  const target = await cluster.api.create(validatingWebhook({ annotations: none, caBundle: old.cert }));
  const both = await cluster.api.create(
    validatingWebhook({ annotations: { ...none, 'cert-manager.io/inject-apiserver-ca': 'true' } }),
  );
  await waitForBundle(cluster.api, both, [cluster.ca]);
  await waitForEvent(cluster.api, both, 'Injected');
  expect(await readiness(controller, target)).toEqual([]);
  expect(await eventsOf(cluster.api, target)).toEqual([]);
});

describe('a fail-closed webhook that covers Leases', () => {
  const LEASES = { apiGroups: ['*'], apiVersions: ['*'], operations: ['*'], resources: ['*'] };

  /** On everything that the controller writes, and on nothing that the test does. */
  function blocking(build, options) {
    const object = build(options);
    const matchConditions = [
      {
        name: 'ours',
        expression: `request.userInfo.username == '${cluster.controller.user}' && request.resource.resource == 'leases'`,
      },
    ];
    Object.assign(object.webhooks[0], { rules: [LEASES], matchConditions, failurePolicy: 'Fail' });
    return object;
  }

  test.each([
    ['no bundle', undefined, validatingWebhook],
    ['a wrong bundle', old.cert, mutatingWebhook],
  ])('with %s is repaired without the Lease, and no other target is written until then', async (_, caBundle, build) => {
    const webhook = await cluster.startWebhook();
    await webhook.useCa(current);
    const labels = { lockout: uniqueName() };
    const source = await cluster.api.create(caSecret(other.cert));
    const options = { labels, annotations: from(`secret:${nameOf(source)}`, { rotation: 'replace' }) };
    const bystander = await cluster.api.create(validatingWebhook(options));
    const blocker = await cluster.api.create(
      blocking(build, { ...options, caBundle, clientConfig: webhook.clientConfig }),
    );
    const lease = ref('Lease', 'cert-manager-cainjector-leader-election', 'kube-system');
    const tryLease = () =>
      cluster.api.request('POST', '/apis/coordination.k8s.io/v1/namespaces/kube-system/leases', {
        body: ref('Lease', 'probe', 'kube-system'),
        query: { dryRun: 'All' },
        headers: { 'impersonate-user': cluster.controller.user },
      });
    await eventuallyPasses(() => expect(tryLease()).rejects.toThrow('failed calling webhook'));

    const replica = await cluster.startController(['--leader-elect', `--target-selector=lockout=${labels.lockout}`], {
      ready: false,
    });
    // The source is still wrong, so the Lease stays out of reach.
    await waitForBundle(cluster.api, blocker, [other]);
    await replica.waitForLog('was injected without the Lease');
    await laterEffect();
    expect(await patchesOf(bystander)).toEqual([]);

    await cluster.api.update(withCa(source, current.cert));
    await waitForBundle(cluster.api, bystander, [current]);
    await replica.waitUntilReady();
    await replica.stop();
    await cluster.api.delete(blocker);
    await cluster.api.delete(lease);
  });
});
