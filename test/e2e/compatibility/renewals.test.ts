// What each release stored of a Certificate, and in the middle of a renewal or a `rotate`, opens whole and goes on.
import { createPrivateKey, X509Certificate } from 'node:crypto';
import { beforeAll, describe, expect, test } from 'vitest';
import { installCertificateCrds } from '../../../harness/certificate-crds.ts';
import {
  bundlesOf,
  certificatesIn,
  eventually,
  eventuallyPasses,
  ref,
  useCluster,
  waitForEvent,
  type Controller,
  type KubeObject,
} from '../../../harness/vitest.ts';
import { conditionOf, isReady } from './certificates.ts';
import { recordsOf } from './records.ts';
import { CANNOT_INJECT, ISSUERS, restore, takeSnapshot, textOf, type Snapshot } from './snapshot.ts';

const [STATE, REQUEST, RESPONSE] = ['certificate-state', 'rotation-request', 'rotation-response'].map(
  (name) => `cainjector/${name}`,
);

const cluster = useCluster({ permissions: CANNOT_INJECT });
beforeAll(() => installCertificateCrds(cluster.api));

const current = ({ namespace }: Snapshot) => takeSnapshot(cluster.api, namespace);
const ofKind = ({ objects }: Snapshot, wanted: string) => objects.filter(({ kind }) => kind === wanted);
const json = ({ metadata }: KubeObject, annotation: string) => JSON.parse(metadata.annotations[annotation]);
const sha256Of = ({ fingerprint256 }: X509Certificate) => fingerprint256.replaceAll(':', '').toLowerCase();
const casIn = (pem: string) => certificatesIn(pem).map(sha256Of);
const first = (secret: KubeObject, key: string) => new X509Certificate(textOf(secret, key));
const keyIn = (secret: KubeObject, key: string) => createPrivateKey(textOf(secret, key));

/** The state gains the times at which roots came and will leave. */
function withoutTimes(secret: KubeObject) {
  const { annotations = {} } = secret.metadata;
  const state = annotations[STATE] && { ...json(secret, STATE), added: undefined, until: undefined };
  return { ...secret, metadata: { ...secret.metadata, annotations: { ...annotations, [STATE]: state } } };
}

/** `tls.crt` has its key, and is signed by this CA. */
function expectSignedBy(secret: KubeObject, ca: X509Certificate) {
  expect(first(secret, 'tls.crt').checkPrivateKey(keyIn(secret, 'tls.key'))).toBe(true);
  expect(first(secret, 'tls.crt').verify(ca.publicKey)).toBe(true);
  expect(casIn(textOf(secret, 'ca.crt'))).toContain(sha256Of(ca));
}

/** `tls.crt` and `tls.key` are what `pending` had as `next.crt` and `next.key`. */
function expectPromoted(secret: KubeObject, pending: KubeObject) {
  expect(textOf(secret, 'tls.crt')).toBe(textOf(pending, 'next.crt'));
  expect(keyIn(secret, 'tls.key').equals(keyIn(pending, 'next.key'))).toBe(true);
}

/** Every Certificate is Ready, and no file, label, annotation or CA has left a Secret that Pods mount. */
function expectNothingLost(before: Snapshot, after: Snapshot) {
  for (const [name, { type, metadata, data }] of Object.entries(before.secrets)) {
    if (!name.endsWith('-tls')) continue;
    const secret = after.secrets[name];
    const { [STATE]: state, ...annotations } = metadata.annotations;
    // It goes when that CA signs.
    delete annotations['cainjector/next-ca-published'];
    expect(secret, name).toMatchObject({ type, metadata: { labels: metadata.labels, annotations } });
    expect(Object.keys(secret.data), name).toEqual(expect.arrayContaining(Object.keys(data)));
    expect(casIn(textOf(secret, 'ca.crt')), name).toEqual(expect.arrayContaining(casIn(textOf({ data }, 'ca.crt'))));
    for (const key of state ? ['files', 'labels', 'annotations'] : []) {
      expect(json(secret, STATE)[key], `${name}: ${key}`).toEqual(JSON.parse(state)[key]);
    }
  }
  for (const certificate of ofKind(after, 'Certificate')) {
    expect(isReady(certificate), certificate.metadata.name).toBe(true);
    expect(conditionOf(certificate, 'Issuing'), certificate.metadata.name).toBeUndefined();
  }
}

/** The revision of each Certificate, by its name. */
const revisions = (snapshot: Snapshot) =>
  Object.fromEntries(ofKind(snapshot, 'Certificate').map(({ metadata, status }) => [metadata.name, status.revision]));

/** Waits until `assertions` hold and the renewal is over, with each Certificate issued for the second time. */
async function goesOn(before: Snapshot, assertions: (secrets: Snapshot['secrets']) => void) {
  await eventuallyPasses(
    async () => {
      const after = await current(before);
      assertions(after.secrets);
      expectNothingLost(before, after);
      expect(Object.keys(after.secrets).filter((name) => name.endsWith('-cainjector-next'))).toEqual([]);
      for (const [name, revision] of Object.entries(revisions(after))) expect(revision, name).toBe(2);
    },
    { interval: 200 },
  );
}

/** Runs one controller for all the tests of a `describe`, since each stage has its own namespace. */
function useController(stages: Snapshot[], args: string[], kubeconfig: () => string) {
  const running = {} as { controller: Controller };
  beforeAll(async () => {
    await Promise.all(stages.map((stage) => restore(cluster.api, stage)));
    running.controller = await cluster.startController([...ISSUERS, ...args], { kubeconfig: kubeconfig() });
    return () => running.controller.stop();
  });
  return running;
}

describe.for(recordsOf('renewals'))('written by $version', ({ record }) => {
  const stages: Record<string, Snapshot> = record;
  const { 'rotate-certificate-proven': proven, ...others } = stages;

  describe('while no target can be injected', () => {
    const running = useController(Object.values(others), [], () => cluster.controller.kubeconfig);

    /** Waits until the controller has a verdict on everything, and holds `waiting` at the trust gate. */
    const judged = (stage: Snapshot, waiting?: string) =>
      running.controller.waitForPass(
        async () => {
          const [metrics, { namespace }] = [await running.controller.metrics(), stage];
          for (const name of Object.keys(revisions(stage))) {
            const labels = { namespace, name, condition: 'True' };
            expect(metrics.value('certmanager_certificate_ready_status', labels), name).toBe(1);
          }
          const problems = ['cainjector_certificate_problem', 'cainjector_issuer_ready']
            .flatMap((metric) => metrics.all(metric, { namespace }))
            .map(({ labels }) => `${labels.name ?? labels.service} ${labels.reason}`);
          expect(problems).toEqual(waiting ? [`${waiting} AwaitingTrust`] : []);
        },
        { interval: 200 },
      );

    test.for([
      ['settled', undefined],
      ['self-signed-waits', 'web'],
      ['root-waits', 'root'],
      ['leaf-waits', 'leaf'],
      ['rotate-certificate-waits', 'root'],
      ['rotate-service-waits', 'webhook'],
    ] as const)('%s: stays as it is', async ([name, waiting]) => {
      const before = stages[name];
      await judged(before, waiting);
      const after = await current(before);
      const expected = structuredClone(before.secrets);
      // A leaf inherits its CA's pending root.
      if (waiting === 'root') expected['leaf-tls'].data['ca.crt'] = expected['root-tls'].data['ca.crt'];
      expect(Object.values(after.secrets).map(withoutTimes)).toEqual(Object.values(expected).map(withoutTimes));
      const statuses = (snapshot: Snapshot) =>
        ofKind(snapshot, 'Certificate').map(({ status: { revision, notBefore, notAfter, renewalTime }, ...rest }) => ({
          name: rest.metadata.name,
          revision,
          notBefore,
          hasDates: Boolean(notAfter && renewalTime),
        }));
      expect(statuses(after)).toEqual(statuses(before));
      expect(ofKind(after, 'Certificate').filter((each) => !isReady(each))).toEqual([]);
    });

    test("rotate-service-requested: a new CA is published in answer, and the old one's certificate stays", async () => {
      const before = stages['rotate-service-requested'];
      await judged(before, 'webhook');
      const after = await current(before);
      const { 'webhook-tls': leaf, 'webhook-tls-ca': ca } = after.secrets;
      const { id } = json(before.secrets['webhook-tls'], REQUEST);
      expect(json(leaf, RESPONSE)).toMatchObject({ version: 1, id, ca: sha256Of(first(ca, 'next.crt')) });
      expect(leaf.data['tls.crt']).toBe(before.secrets['webhook-tls'].data['tls.crt']);
      expectNothingLost(before, after);
    });

    test('rotate-certificate-forced: a new key signs without trust', async () => {
      const before = stages['rotate-certificate-forced'];
      const stored = before.secrets['web-tls'];
      await goesOn(before, ({ 'web-tls': secret }) => {
        const ca = first(secret, 'tls.crt');
        expectSignedBy(secret, ca);
        expect(ca.checkPrivateKey(keyIn(stored, 'tls.key'))).toBe(false);
        expect(json(secret, RESPONSE)).toMatchObject({ version: 1, id: json(stored, REQUEST).id, ca: sha256Of(ca) });
      });
      await waitForEvent(cluster.api, ofKind(before, 'Certificate')[0], 'RotatedWithoutTrust');
    });

    test('settled: what the stored state lists leaves the Secret once the spec no longer asks for it', async () => {
      const { namespace, secrets } = stages.settled;
      const spec = { keystores: null, additionalOutputFormats: null, secretTemplate: null };
      await cluster.api.patch(ref('Certificate', 'web', namespace), { spec });
      const { data, metadata } = await eventually(async () => {
        const secret = await cluster.api.get(secrets['web-tls']);
        return !secret.data['keystore.p12'] && secret;
      });
      const stored = secrets['web-tls'].data;
      expect(data).toEqual({ 'ca.crt': stored['ca.crt'], 'tls.crt': stored['tls.crt'], 'tls.key': stored['tls.key'] });
      expect(metadata.labels).not.toHaveProperty('team');
      expect(metadata.annotations).not.toHaveProperty(['example.com/note']);
    });
  });

  /** The stored next root signs, and has reissued the leaf. */
  const rootGoesOn = (before: Snapshot) =>
    goesOn(before, (secrets) => {
      const pending = before.secrets['root-tls-cainjector-next'];
      expectPromoted(secrets['root-tls'], pending);
      expectSignedBy(secrets['leaf-tls'], first(pending, 'next.crt'));
    });

  describe('with targets that the controller cannot see', () => {
    const args = [`--namespace=${proven.namespace}`, '--target-selector=seen=true'];
    useController([proven], args, () => cluster.controller.kubeconfig);

    test('rotate-certificate-proven: the stored proof lets the stored key sign', async () => {
      await eventuallyPasses(async () => {
        const { secrets } = await current(proven);
        expectPromoted(secrets['root-tls'], proven.secrets['root-tls-cainjector-next']);
      });
    });
  });

  describe('once the targets are injected', () => {
    useController([], ['--ca-overlap=1s'], () => cluster.admin.kubeconfig);

    test('self-signed-waits: the stored pending key is served, in every format', async () => {
      const before = stages['self-signed-waits'];
      await goesOn(before, ({ 'web-tls': secret }) => {
        expectPromoted(secret, before.secrets['web-tls-cainjector-next']);
        expect(textOf(secret, 'tls-combined.pem')).toContain(textOf(secret, 'tls.crt'));
        for (const key of ['key.der', 'keystore.p12']) {
          expect(secret.data[key], key).not.toBe(before.secrets['web-tls'].data[key]);
        }
      });
    });

    test.for(['root-waits', 'rotate-certificate-waits'])(
      '%s: the stored pending key signs, and the leaf follows',
      (name) => rootGoesOn(stages[name]),
    );

    test('leaf-waits: the stored root reissues it', async () => {
      const before = stages['leaf-waits'];
      await goesOn(before, (secrets) => {
        expect(withoutTimes(secrets['root-tls'])).toEqual(withoutTimes(before.secrets['root-tls']));
        expectSignedBy(secrets['leaf-tls'], first(secrets['root-tls'], 'tls.crt'));
      });
    });

    test('rotate-service-waits: the stored next CA signs', async () => {
      const before = stages['rotate-service-waits'];
      const pending = before.secrets['webhook-tls-ca'];
      await goesOn(before, (secrets) => {
        expectPromoted(secrets['webhook-tls-ca'], pending);
        expectSignedBy(secrets['webhook-tls'], first(pending, 'next.crt'));
      });
    });

    test('rotate carries on with each stored request, and drops the CAs that it lists', async () => {
      async function carryOn(stage: Snapshot, operand: string, name: string) {
        const secret = stage.secrets[name];
        // A request that is more than a day old would be replaced.
        const request = { ...json(secret, REQUEST), requestedAt: new Date() };
        await cluster.api.annotate(secret, { [REQUEST]: JSON.stringify(request) });
        const { code, output } = await cluster.run(['rotate', '-n', stage.namespace, operand, '--drop-old-ca']);
        expect(code, output).toBe(0);
        const after = await current(stage);
        const targets = ofKind(after, 'ValidatingWebhookConfiguration');
        for (const bundle of [textOf(after.secrets[name], 'ca.crt'), ...targets.flatMap(bundlesOf)]) {
          expect(casIn(bundle), operand).toEqual([json(secret, RESPONSE).ca]);
        }
        expect(after.secrets[name].metadata.annotations).not.toHaveProperty([REQUEST]);
      }
      await Promise.all([
        carryOn(stages['rotate-certificate-waits'], 'certificate/root', 'root-tls'),
        carryOn(stages['rotate-service-waits'], 'service/webhook', 'webhook-tls'),
      ]);
    });
  });
});
