// A few labelled namespaces, Bundles that select them, and ways to look at the copies.
import { expect, onTestFinished } from 'vitest';
import { trustBundle } from '../../../harness/trust-bundles.ts';
import {
  type Api,
  configMap,
  eventually,
  eventuallyPasses,
  type KubeObject,
  ref,
  type TestCertificate,
  uniqueName,
} from '../../../harness/vitest.ts';

export const TRUST = 'trust';
export const ON = ['--enable-bundles', `--trust-namespace=${TRUST}`];
export const LABEL = 'trust.cert-manager.io/bundle';

/** As trust-manager writes it: in the order of the digests, with no final line end. */
export const pemOf = (cas: TestCertificate[]) =>
  cas
    .toSorted((one, other) => (one.x509.fingerprint256 < other.x509.fingerprint256 ? -1 : 1))
    .map(({ cert }) => cert)
    .join('')
    .trimEnd();

export const fromKey = (object: KubeObject, key = 'ca.crt') => ({
  [object.kind === 'Secret' ? 'secret' : 'configMap']: { name: object.metadata.name, key },
});

export class Scene {
  readonly api: Api;
  readonly labels = { scene: uniqueName() };

  constructor(api: Api) {
    this.api = api;
  }

  async namespace(labels: object = this.labels): Promise<string> {
    const name = uniqueName('tenant');
    await this.api.create({ ...ref('Namespace'), metadata: { name, labels } });
    return name;
  }

  /** A ConfigMap in the trust namespace. */
  source(ca: TestCertificate): Promise<KubeObject> {
    return this.api.create(configMap({ 'ca.crt': ca.cert }, { namespace: TRUST }));
  }

  async bundle(sources: object[], target: object = {}, metadata: object = {}): Promise<KubeObject> {
    const namespaceSelector = { matchLabels: this.labels };
    const bundle = await this.api.create(trustBundle(sources, { namespaceSelector, ...target }, metadata));
    onTestFinished(() => this.api.delete(bundle));
    return bundle;
  }

  copy({ metadata }: KubeObject, namespace: string, kind = 'ConfigMap'): KubeObject {
    return ref(kind, metadata.name, namespace);
  }

  /** Waits until the copy holds exactly these certificates, and returns it. */
  holds(bundle: KubeObject, namespace: string, cas: TestCertificate[]): Promise<KubeObject> {
    return eventually(async () => {
      const copy = await this.api.get(this.copy(bundle, namespace));
      expect(copy.data?.['ca.crt']).toBe(pemOf(cas));
      return copy;
    });
  }

  gone(object: KubeObject): Promise<void> {
    return eventuallyPasses(async () => expect(await this.api.find(object)).toBeUndefined());
  }

  /** Waits until the present spec has a Synced condition with this reason and message, and returns the status. */
  has(bundle: KubeObject, reason: string, message = ''): Promise<KubeObject> {
    return eventually(async () => {
      const { metadata, status } = await this.api.get(bundle);
      expect(status?.conditions).toMatchObject([
        {
          type: 'Synced',
          status: reason === 'Synced' ? 'True' : 'False',
          reason,
          message: expect.stringContaining(message),
          observedGeneration: metadata.generation,
        },
      ]);
      return status;
    });
  }
}
