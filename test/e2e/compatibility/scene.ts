// The cluster in which the released names are tried, and the objects that those tests share.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, onTestFinished } from 'vitest';
import {
  crd,
  installCrd,
  makeCa,
  namespace,
  ref,
  secret,
  tempDir,
  useCluster,
  validatingWebhook,
  type KubeObject,
} from '../../../harness/vitest.ts';
import { recordsOf } from './records.ts';

export const FROM_SECRET = 'cert-manager.io/inject-ca-from-secret';
export const FROM_CERTIFICATE = 'cert-manager.io/inject-ca-from';
export const ALLOWED = { 'cert-manager.io/allow-direct-injection': 'true' };

export const [ca, old] = [await makeCa({ name: 'current' }), await makeCa({ name: 'old' })];

export function file(content: string): string {
  const path = join(tempDir(), 'file');
  writeFileSync(path, content);
  return path;
}

/** A control plane with `ca` in the Secret `ca` of the namespaces `shop`, `sandbox` and `system`. */
export function useScene() {
  const cluster = useCluster();

  beforeAll(async () => {
    // The first release's CRDs store any spec, and a cluster may keep them.
    const [{ record: crds }] = recordsOf('crds');
    await Promise.all([...crds, crd({ group: 'example.com' })].map((each) => installCrd(cluster.api, each)));
    for (const name of ['shop', 'sandbox', 'system']) {
      await cluster.api.create(namespace(name));
      await cluster.api.create(secret({ 'ca.crt': ca.cert }, { name: 'ca', namespace: name, annotations: ALLOWED }));
    }
  });

  /** Creates an object that goes when the test ends. */
  async function create(object: KubeObject): Promise<KubeObject> {
    onTestFinished(() => cluster.api.delete(object));
    return cluster.api.create(object);
  }

  const webhook = (annotations: Record<string, string>, options = {}) =>
    create(validatingWebhook({ annotations, ...options }));

  const service = (name: string, secretName: string) =>
    create({
      ...ref('Service'),
      metadata: { name, namespace: 'shop', annotations: { 'cainjector/serving-secret': secretName } },
      spec: { ports: [{ port: 443 }] },
    });

  return { cluster, create, webhook, service };
}
