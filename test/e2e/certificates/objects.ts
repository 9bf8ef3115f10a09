// Builders of Certificates and issuers, and ways to look at what came of them.
import { beforeAll, expect, onTestFinished } from 'vitest';
import { installCertificateCrds } from '../../../harness/certificate-crds.ts';
import {
  type Api,
  certificatesIn,
  eventually,
  type KubeObject,
  namespace,
  objectPath,
  READ,
  ref,
  rule,
  secret,
  uniqueName,
  UPSTREAM_PERMISSIONS,
  useCluster,
  validatingWebhook,
} from '../../../harness/vitest.ts';

export const ON = '--enable-certificate-issuer';

/** For a test in which leaves must follow their CA while it runs. */
export const NO_OVERLAP = '--ca-overlap=0s';

export const ISSUER_RULES = [
  rule('cert-manager.io', ['certificates', 'issuers', 'clusterissuers'], READ),
  rule('cert-manager.io', ['certificates/status', 'issuers/status', 'clusterissuers/status'], ['patch']),
  rule('cert-manager.io', ['certificaterequests'], READ),
  rule('', ['secrets'], [...READ, 'create', 'update', 'delete']),
];
export const LEASE_RULE = rule('coordination.k8s.io', ['leases'], READ, ['cert-manager-controller']);
export const PERMISSIONS = {
  rules: [...UPSTREAM_PERMISSIONS.rules, ...ISSUER_RULES, LEASE_RULE],
  namespaceRules: UPSTREAM_PERMISSIONS.namespaceRules,
};

/** Quick to make, for the tests that are not about keys. */
export const ECDSA = { privateKey: { algorithm: 'ECDSA' } };

/** The data of a TLS Secret. */
export const pair = ({ cert, key }: { cert: string; key: string }) => ({ 'tls.crt': cert, 'tls.key': key });

export const clusterIssuer = (spec: object, name = uniqueName()) => ({
  apiVersion: 'cert-manager.io/v1',
  kind: 'ClusterIssuer',
  metadata: { name },
  spec,
});

/** A control plane with our CRDs, on which the controller may issue. */
export function useIssuerCluster() {
  const cluster = useCluster({ permissions: PERMISSIONS });
  beforeAll(() => installCertificateCrds(cluster.api));
  return cluster;
}

/** The sign that cert-manager is installed, until the test ends. */
export function installCertManagersWebhook(api: Api, build = validatingWebhook): Promise<KubeObject> {
  const configuration = build();
  configuration.webhooks[0].name = 'webhook.cert-manager.io';
  onTestFinished(() => api.delete(configuration));
  return api.create(configuration);
}

export function conditionOf(object: KubeObject, type = 'Ready'): KubeObject | undefined {
  return object.status?.conditions?.find((condition: KubeObject) => condition.type === type);
}

/** A new namespace, and what a test does in it. */
export class Tenant {
  readonly api: Api;
  readonly name: string;

  constructor(api: Api, name: string) {
    this.api = api;
    this.name = name;
  }

  static async create(api: Api): Promise<Tenant> {
    return new Tenant(api, (await api.create(namespace())).metadata.name);
  }

  /** Creates an Issuer. */
  issuer(name: string, spec: object = { selfSigned: {} }): Promise<KubeObject> {
    return this.api.create({ apiVersion: 'cert-manager.io/v1', kind: 'Issuer', metadata: this.meta(name), spec });
  }

  /** Creates a Certificate. By default its Secret is `NAME-tls`, its issuer `self` and its key ECDSA. */
  certificate(name: string, spec: object = {}): Promise<KubeObject> {
    const defaults = {
      secretName: `${name}-tls`,
      issuerRef: { name: 'self' },
      dnsNames: [`${name}.example`],
      ...ECDSA,
    };
    return this.api.create({ ...ref('Certificate', name, this.name), spec: { ...defaults, ...spec } });
  }

  /** Creates a self-signed CA Certificate and a `ca` Issuer, both of this name. */
  async ca(name: string, spec: object = {}): Promise<KubeObject> {
    await this.issuer(name, { ca: { secretName: `${name}-tls` } });
    return this.certificate(name, { isCA: true, commonName: name, dnsNames: undefined, ...spec });
  }

  /** Creates a Secret with this data and a `ca` Issuer for it, both of this name. */
  async ownCa(name: string, data: Record<string, string>): Promise<KubeObject> {
    await this.api.create(secret(data, this.meta(name)));
    return this.issuer(name, { ca: { secretName: name } });
  }

  meta(name: string) {
    return { name, namespace: this.name };
  }

  secretRef(name: string): KubeObject {
    return ref('Secret', name, this.name);
  }

  /** A Certificate's Secret, decoded. */
  async read({ spec }: KubeObject) {
    const object = await this.api.get(this.secretRef(spec.secretName));
    const bytes = (key: string) => Buffer.from(object.data?.[key] ?? '', 'base64');
    const [cert, key, ca] = ['tls.crt', 'tls.key', 'ca.crt'].map((name) => bytes(name).toString());
    const chain = certificatesIn(cert);
    return { object, bytes, cert, key, ca, chain, leaf: chain[0], roots: certificatesIn(ca) };
  }

  /** Waits until an object's present spec has a Ready condition with this reason, and returns the object. */
  async has(object: KubeObject, reason: string, type = 'Ready'): Promise<KubeObject> {
    return eventually(
      async () => {
        const current = await this.api.get(object);
        expect(conditionOf(current, type), JSON.stringify(current.status)).toMatchObject({
          reason,
          observedGeneration: current.metadata.generation,
        });
        return current;
      },
      { what: `${object.kind} ${object.metadata.name} to have ${type} ${reason}`, timeout: 60_000 },
    );
  }

  /** Waits for Ready=False with this reason, and returns the message. */
  async refused(object: KubeObject, reason: string): Promise<string> {
    const condition = conditionOf(await this.has(object, reason))!;
    expect(condition.status).toBe('False');
    return condition.message;
  }

  /** Waits until a Certificate is Ready, and returns its Secret and its status. */
  async issued(certificate: KubeObject) {
    const current = await this.has(certificate, 'Ready');
    return { ...(await this.read(current)), status: current.status };
  }

  /** Waits until a Certificate has another certificate than this one, and is Ready with it. */
  reissued(certificate: KubeObject, before: { cert: string; status: KubeObject }) {
    return eventually(
      async () => {
        const now = await this.issued(certificate);
        return now.cert !== before.cert && now.status.revision > before.status.revision && now;
      },
      { what: `${certificate.metadata.name} to be reissued`, timeout: 60_000 },
    );
  }

  /** Has the controller issue a new Certificate. What it would have done before that has been done by then. */
  async barrier(): Promise<void> {
    const name = `barrier-${crypto.randomUUID().slice(0, 8)}`;
    await this.issuer(name);
    await this.issued(await this.certificate(name, { issuerRef: { name } }));
  }
}

/** Merges into the status. */
export function patchStatus(api: Api, object: KubeObject, status: object, fieldManager = 'harness') {
  const headers = { 'content-type': 'application/merge-patch+json' };
  return api.request('PATCH', `${objectPath(object)}/status`, { body: { status }, headers, query: { fieldManager } });
}

/** Asks for a renewal, as `cmctl renew` does. */
export async function renew(
  api: Api,
  certificate: KubeObject,
  at = new Date(),
  reason = 'ManuallyTriggered',
): Promise<void> {
  const lastTransitionTime = at.toISOString().replace(/\.\d+/, '');
  const issuing = { type: 'Issuing', status: 'True', reason, lastTransitionTime };
  await eventually(async () => {
    const current = await api.get(certificate);
    const conditions = [...current.status.conditions.filter(({ type }) => type !== 'Issuing'), issuing];
    return api.request('PUT', `${objectPath(certificate)}/status`, {
      body: { ...current, status: { ...current.status, conditions } },
    });
  });
}
