// The chart with CertificateRequests on, its controller as a local process, and a stand-in for an external issuer.
import { Pkcs10CertificateRequest } from '@peculiar/x509';
import { beforeAll, expect } from 'vitest';
import {
  type Draft,
  draftCa,
  EXTENSIONS,
  integer,
  keyOf,
  signDraft,
  toPem,
} from '../../../harness/raw-certificates.ts';
import { routeWebhook } from '../../../harness/requests.ts';
import {
  Api,
  base64,
  type ControllerOptions,
  eventually,
  installCrd,
  isAllowed,
  type KubeObject,
  namespace,
  ref,
  type Rule,
  useCluster,
} from '../../../harness/vitest.ts';
import { patchStatus, type Tenant } from '../certificates/objects.ts';
import { CHART, helm } from '../deploy/clients.ts';

export const SYSTEM = 'cainjector-system';
export const CONFIGURATION = `cainjector-webhook.${SYSTEM}`;
export const EXTERNAL = { group: 'ca.example.com', kind: 'Signer', name: 'remote' };

const SIGNER_CRD = {
  ...ref('CustomResourceDefinition', 'signers.ca.example.com'),
  spec: {
    group: EXTERNAL.group,
    scope: 'Namespaced',
    names: { kind: 'Signer', plural: 'signers' },
    versions: [{ name: 'v1', served: true, storage: true, schema: { openAPIV3Schema: { type: 'object' } } }],
  },
};

const VALUES = {
  certificateIssuer: { enabled: true },
  certificateRequests: {
    enabled: true,
    approveSignerNames: ['issuers.cert-manager.io/*', 'clusterissuers.cert-manager.io/*', 'signers.ca.example.com/*'],
  },
};

/** The controller has the chart's arguments and ClusterRole, and nothing more. */
export function useRequestCluster() {
  const cluster = useCluster({ permissions: {} });
  const webhook = { address: '' };
  let args: string[];
  beforeAll(async () => {
    const { api, controller } = cluster;
    await api.create(namespace(SYSTEM));
    await helm(cluster, ['install', 'cainjector', CHART, `--namespace=${SYSTEM}`], VALUES);
    await installCrd(api, SIGNER_CRD);
    const subjects = [{ apiGroup: 'rbac.authorization.k8s.io', kind: 'User', name: controller.user }];
    await api.patch(ref('ClusterRoleBinding', `${SYSTEM}:cainjector`), { subjects });
    await eventually(() => isAllowed(api, controller.user, { verb: 'list', resource: 'secrets' }));
    await eventually(() => api.list('CertificateRequest'));
    webhook.address = await routeWebhook(api, CONFIGURATION);
    const deployment = await api.get(ref('Deployment', 'cainjector', SYSTEM));
    args = deployment.spec.template.spec.containers[0].args.filter((arg) => !/-address=|--leader-/.test(arg));
  }, 120_000);

  const flags = (tenant: Tenant) => [
    ...args,
    `--webhook-listen-address=${webhook.address}`,
    `--namespace=${tenant.name}`,
  ];
  return {
    cluster,
    webhook,
    /** It looks after one tenant, so that no test meets another's objects. It is ready once the API server can call it. */
    async start(tenant: Tenant, more: string[] = [], options: ControllerOptions = {}) {
      return cluster.startController([...flags(tenant), ...more], options);
    },
    /** A client with what the chart adds to `edit`, and these rules. */
    async editor(...rules: Rule[]) {
      const labelSelector = 'rbac.authorization.k8s.io/aggregate-to-edit=true,app.kubernetes.io/name=cainjector';
      const roles = await cluster.api.list('ClusterRole', { labelSelector });
      const reading = await cluster.api.get(ref('ClusterRole', `${SYSTEM}:cainjector:requests:view`));
      const { user, token } = await cluster.identity({
        rules: [...[...roles, reading].flatMap((role) => role.rules), ...rules],
      });
      return { user, api: new Api({ url: cluster.url, ca: cluster.ca.cert, token }) };
    },
  };
}

export const requestsIn = ({ api, name }: Tenant) => api.list(ref('CertificateRequest', undefined, name));

/** Waits for the request of a Certificate's revision, as it is once `isIt`. */
export function requestOf(tenant: Tenant, name: string, isIt: (request: KubeObject) => unknown = () => true) {
  return eventually(async () => {
    const request = await tenant.api.get(ref('CertificateRequest', name, tenant.name));
    expect(isIt(request), JSON.stringify(request.status)).toBeTruthy();
    return request;
  });
}

export const isApproved = ({ status }: KubeObject) => status?.conditions?.some(({ type }) => type === 'Approved');

/** Adds a condition, as an approver or an issuer does. */
export function addCondition(api: Api, request: KubeObject, condition: KubeObject, fields: KubeObject = {}) {
  const added = { status: 'True', reason: 'Test', lastTransitionTime: new Date().toISOString(), ...condition };
  const others = (request.status?.conditions ?? []).filter(({ type }) => type !== condition.type);
  return patchStatus(api, request, { conditions: [...others, added], ...fields });
}

/** An external issuer's CA. A test has it answer each request. */
export class RemoteCa {
  readonly draft: Draft;
  readonly pem: string;
  #serial = 1;

  constructor(name: string, index: number) {
    this.draft = draftCa(name, { key: keyOf('P-256', index) });
    this.pem = toPem(signDraft(this.draft));
  }

  /** Waits until the request of this name is approved and open, and signs it. */
  async answer(
    tenant: Tenant,
    name: string,
    { givesCa = true, ...changes }: Partial<Draft> & { givesCa?: boolean } = {},
  ) {
    const request = await requestOf(tenant, name, (each) => isApproved(each) && each.status.conditions.length === 1);
    const csr = new Pkcs10CertificateRequest(atob(request.spec.request));
    const leaf = draftCa('', {
      key: { ...keyOf('P-256'), spki: Buffer.from(csr.publicKey.rawData) },
      serial: integer(++this.#serial),
      subject: Buffer.from(csr.subjectName.toArrayBuffer()),
      extensions: [
        { id: EXTENSIONS.altNames, critical: true, value: Buffer.from(csr.getExtension(EXTENSIONS.altNames)!.value) },
      ],
      ...changes,
    });
    const fields = {
      certificate: base64(toPem(signDraft(leaf, this.draft))),
      ca: givesCa ? base64(this.pem) : undefined,
    };
    return addCondition(tenant.api, request, { type: 'Ready', reason: 'Issued' }, fields);
  }
}
