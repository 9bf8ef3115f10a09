// Seeded edits, deletions and restores of Certificates, Issuers and Secrets, racing the controller and each other.
//   CAINJECTOR_MODEL_SEED=7 CAINJECTOR_MODEL_RUNS=200 npx vitest run test/e2e/certificates/model
import { createPrivateKey, createPublicKey, type X509Certificate } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import {
  ApiError,
  CERTIFICATE_NAME,
  certificatesIn,
  eventuallyPasses,
  type KubeObject,
  makeCa,
  ref,
  secret,
} from '../../../harness/vitest.ts';
import { conditionOf, NO_OVERLAP, ON, pair, renew, Tenant, useIssuerCluster } from './objects.ts';

const cluster = useIssuerCluster();
const SEED = Number(process.env.CAINJECTOR_MODEL_SEED ?? 1);
const RUNS = Number(process.env.CAINJECTOR_MODEL_RUNS ?? 12);
const AT_ONCE = 12;

const certificateName = fc.constantFrom('a-leaf', 'b-leaf', 'ca', 'sub-ca');
const secretName = fc.constantFrom('s1', 's2', 's3', 's4');
const issuerName = fc.constantFrom('self', 'i1', 'i2');
const step = (is: string, fields: Record<string, fc.Arbitrary<unknown>>, weight = 1) => ({
  arbitrary: fc.record(
    { is: fc.constant(is), pause: fc.constantFrom(0, 0, 20, 150), ...fields },
    { noNullPrototype: true },
  ),
  weight,
});
const STEPS = fc.array(
  fc.oneof(
    step('apply Certificate', { name: certificateName, secretName, issuer: issuerName, never: fc.boolean() }, 5),
    step('renew', { name: certificateName }, 3),
    step('delete Certificate', { name: certificateName }),
    step('apply Issuer', { name: fc.constantFrom('i1', 'i2'), secretName }, 2),
    step('delete Issuer', { name: fc.constantFrom('i1', 'i2') }),
    step('delete Secret', { secretName }),
    step('store a CA', { secretName }),
    step('restore Secret', { secretName, age: fc.nat(3), annotated: fc.boolean() }, 2),
  ),
  { minLength: 15, maxLength: 25 },
);
/** A working set-up, for the steps to disturb. */
const START = [
  { is: 'apply Certificate', name: 'a-leaf', secretName: 's1', issuer: 'i1' },
  { is: 'apply Issuer', name: 'i1', secretName: 's2' },
  { is: 'apply Certificate', name: 'ca', secretName: 's2', issuer: 'self', pause: 300 },
];

const fileOf = ({ data }: KubeObject, name: string) => Buffer.from(data?.[name] ?? '', 'base64').toString();
const holderOf = ({ metadata }: KubeObject) => metadata.annotations?.[CERTIFICATE_NAME];
const leafOf = (object: KubeObject): X509Certificate | undefined => certificatesIn(fileOf(object, 'tls.crt'))[0];
const keyOf = (object: KubeObject) =>
  fileOf(object, 'tls.key') && createPublicKey(fileOf(object, 'tls.key')).export({ type: 'spki', format: 'pem' });

class Run {
  /** Each version of each Secret, oldest first. A deleted one has no data. */
  readonly versions = new Map<string, KubeObject[]>();
  /** The resource versions that the steps wrote. */
  readonly ours = new Set<string>();

  constructor(readonly tenant: Tenant) {}

  async take({ is, name, secretName, issuer, never, age, annotated, pause = 0 }: KubeObject) {
    const { api } = cluster;
    const object = (kind: string) => ({ apiVersion: 'cert-manager.io/v1', kind, metadata: this.tenant.meta(name) });
    if (is === 'apply Certificate') {
      const privateKey = { algorithm: 'ECDSA', rotationPolicy: never ? 'Never' : 'Always' };
      const spec = { secretName, commonName: name, isCA: name.endsWith('ca'), issuerRef: { name: issuer }, privateKey };
      await api.apply({ ...object('Certificate'), spec });
    } else if (is === 'apply Issuer') await api.apply({ ...object('Issuer'), spec: { ca: { secretName } } });
    else if (is === 'renew') await this.#renew(object('Certificate'));
    else if (is === 'delete Secret') await api.delete(this.tenant.secretRef(secretName));
    else if (is.startsWith('delete')) await api.delete(object(is.split(' ')[1]));
    else if (is === 'store a CA') await this.#put(secret(pair(await makeCa()), this.tenant.meta(secretName)));
    else {
      const backup = this.versions
        .get(secretName)
        ?.filter(({ data }) => data)
        .at(-1 - age);
      const annotations = annotated ? backup?.metadata.annotations : undefined;
      if (backup) await this.#put({ ...backup, metadata: { ...this.tenant.meta(secretName), annotations } });
    }
    // No wait for anything: the pauses only vary how far the controller has come.
    await sleep(pause);
  }

  async #renew(certificate: KubeObject) {
    if ((await cluster.api.find(certificate))?.status) await renew(cluster.api, certificate);
  }

  /** The controller may make it anew first. */
  async #put(object: KubeObject) {
    await cluster.api.delete(object);
    try {
      this.ours.add((await cluster.api.create(object)).metadata.resourceVersion);
    } catch (error) {
      if (!(error instanceof ApiError && error.status === 409)) throw error;
    }
  }

  /** Checks each write of the controller's, and returns how many of them replaced a CA's key. */
  checkKeys(): number {
    const subjects = new Map<string, string>();
    let replaced = 0;
    for (const [name, versions] of this.versions) {
      if (name.includes('cainjector')) continue;
      for (const [index, after] of versions.entries()) {
        if (!after.data) continue;
        const [before, { subject }] = [versions[index - 1], leafOf(after)!];
        expect(subjects.get(keyOf(after)) ?? subject, `the key in ${name} is shared`).toBe(subject);
        subjects.set(keyOf(after), subject);
        if (!before?.data || this.ours.has(after.metadata.resourceVersion)) continue;
        if (keyOf(before) === keyOf(after) || !leafOf(before)!.ca) continue;
        // A Certificate's common name is its own name.
        expect([leafOf(before)!.subject, subject], `the CA in ${name} is lost`).toEqual(
          Array(2).fill(`CN=${holderOf(after)}`),
        );
        replaced++;
      }
    }
    return replaced;
  }

  /** Passes once all is at rest, and returns how many Certificates are Ready. */
  async checkReady(): Promise<number> {
    const certificates = await cluster.api.list(ref('Certificate', undefined, this.tenant.name));
    for (const certificate of certificates) {
      const { name, generation } = certificate.metadata;
      const ready = conditionOf(certificate);
      expect(ready?.observedGeneration, name).toBe(generation);
      // A request that the controller has not seen yet has no message.
      const { reason = '', message = '' } = conditionOf(certificate, 'Issuing') ?? {};
      if (ready?.reason !== 'SecretConflict')
        expect(`${reason}: ${message}`, name).not.toMatch(/^Pending|AwaitingTrust|^ManuallyTriggered: $/);
      if (ready?.status !== 'True') {
        expect(ready?.reason, name).toMatch(/^(SecretConflict|IssuerNotFound|IssuerNotReady|Contested)$/);
        continue;
      }
      const { object, chain, roots, key } = await this.tenant.read(certificate);
      expect([holderOf(object), chain[0].subject]).toEqual([name, `CN=${name}`]);
      expect(chain[0].checkPrivateKey(createPrivateKey(key)), name).toBe(true);
      // Cross-certificates may follow the one that the first root has signed.
      const top = chain.findIndex((each) => each.verify(roots[0].publicKey));
      expect(top, `${name} is under its first root`).toBeGreaterThanOrEqual(0);
      const path = [...chain.slice(0, top + 1), roots[0]];
      for (const [index, each] of path.slice(0, -1).entries()) {
        const signer = path[index + 1];
        const isAnchor = each.raw.equals(signer.raw);
        expect(isAnchor || (signer.ca && each.verify(signer.publicKey)), `${name} verifies`).toBe(true);
      }
    }
    return certificates.filter((each) => conditionOf(each)?.status === 'True').length;
  }
}

test(
  "no CA's key is lost but to its own Certificate, no key is shared, and whatever is Ready verifies",
  async () => {
    const controller = await cluster.startController([ON, NO_OVERLAP]);
    const runs = new Map<string, Run>();
    const stop = new AbortController();
    onTestFinished(() => stop.abort());
    const changes = await cluster.api.watch('Secret', { signal: stop.signal });
    const recording = (async () => {
      for await (const { type, object } of changes) {
        const { versions } = runs.get(object.metadata.namespace) ?? {};
        const { name } = object.metadata;
        versions?.set(name, [...(versions.get(name) ?? []), type === 'DELETED' ? { metadata: {} } : object]);
      }
    })();

    const seen = { ready: 0, replaced: 0 };
    const play = async (steps: KubeObject[]) => {
      const run = new Run(await Tenant.create(cluster.api));
      runs.set(run.tenant.name, run);
      await run.tenant.issuer('self');
      try {
        for (const each of [...START, ...steps]) await run.take(each);
        let ready = 0;
        await eventuallyPasses(async () => void (ready = await run.checkReady()), { timeout: 60_000, interval: 300 });
        seen.ready += ready;
        // At rest, every CA is renewed once more.
        for (const name of ['ca', 'sub-ca']) await run.take({ is: 'renew', name });
        await eventuallyPasses(async () => void (await run.checkReady()), { timeout: 60_000, interval: 300 });
        seen.replaced += run.checkKeys();
      } catch (error) {
        throw new Error(`in ${run.tenant.name}, after ${JSON.stringify(steps)}`, { cause: error });
      }
    };
    const samples = fc.sample(STEPS, { seed: SEED, numRuns: RUNS });
    while (samples.length > 0) await Promise.all(samples.splice(0, AT_ONCE).map(play));
    stop.abort();
    await recording;
    for (const run of runs.values()) run.checkKeys();
    expect(seen.ready, 'the steps leave something to verify').toBeGreaterThan(RUNS / 4);
    expect(seen.replaced, 'they have CAs renewed').toBeGreaterThan(0);
    expect(controller.lines(/WriteFailed|^E\d/)).toEqual([]);
  },
  Math.max(180_000, RUNS * 5000),
);
