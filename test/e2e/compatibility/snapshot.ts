// A namespace as plain data, so that the Certificates and rotations of one release can be put in front of another.
import {
  namespace,
  objectPath,
  READ,
  ref,
  rule,
  type Api,
  type KubeObject,
  type Permissions,
} from '../../../harness/index.ts';

export interface Snapshot {
  namespace: string;
  /** Issuers, Certificates, Services and the targets, which have the label `namespace`. */
  objects: KubeObject[];
  secrets: Record<string, KubeObject>;
}

/** Everything that issuing takes, and no write to a target. A new CA then stays at the trust gate. */
export const CANNOT_INJECT: Permissions = {
  rules: [
    ...['admissionregistration', 'apiextensions', 'apiregistration', 'coordination'].map((group) =>
      rule(`${group}.k8s.io`, ['*'], READ),
    ),
    rule('cert-manager.io', ['*'], ['*']),
    rule('', ['secrets', 'services', 'events'], ['*']),
  ],
};

export const ISSUERS = ['--enable-issuer', '--enable-certificate-issuer'];

export const textOf = ({ data }: KubeObject, key: string) => Buffer.from(data[key], 'base64').toString();

function portable({ metadata: { name, namespace, labels, annotations, ownerReferences }, ...rest }: KubeObject) {
  const owners = ownerReferences?.map((owner) => ({ ...owner, uid: undefined }));
  return JSON.parse(
    JSON.stringify({ ...rest, metadata: { name, namespace, labels, annotations, ownerReferences: owners } }),
  );
}

export async function takeSnapshot(api: Api, name: string): Promise<Snapshot> {
  const list = async ({ apiVersion, kind, metadata }: KubeObject, query = {}) =>
    (await api.list({ apiVersion, kind, metadata }, query)).map((item) => portable({ apiVersion, kind, ...item }));
  const certificates = ref('Certificate', undefined, name);
  const services = await list(ref('Service', undefined, name));
  const secrets = await list(ref('Secret', undefined, name));
  return {
    namespace: name,
    objects: [
      ...(await list({ ...certificates, kind: 'Issuer' })),
      ...(await list(certificates)),
      // Its address is the cluster's choice.
      ...services.map(({ metadata, spec }) => ({ ...ref('Service'), metadata, spec: { ports: spec.ports } })),
      ...(await list(ref('ValidatingWebhookConfiguration'), { labelSelector: `namespace=${name}` })),
    ],
    secrets: Object.fromEntries(secrets.map((secret) => [secret.metadata.name, secret])),
  };
}

export async function restore(api: Api, snapshot: Snapshot): Promise<void> {
  await api.create(namespace(snapshot.namespace));
  const uids: Record<string, string> = {};
  for (const { status, ...object } of snapshot.objects) {
    uids[`${object.kind}/${object.metadata.name}`] = (await api.create(object)).metadata.uid;
    const headers = { 'content-type': 'application/merge-patch+json' };
    if (status) await api.request('PATCH', `${objectPath(object)}/status`, { body: { status }, headers });
  }
  for (const secret of Object.values(structuredClone(snapshot.secrets))) {
    for (const owner of secret.metadata.ownerReferences ?? []) owner.uid = uids[`${owner.kind}/${owner.name}`];
    await api.create(secret);
  }
}
