// Certificates and issuers, as a user writes and reads them.
import { objectPath, ref, type Api, type KubeObject } from '../../../harness/index.ts';

/** An Issuer, or without a namespace a ClusterIssuer. */
export const issuer = (namespace: string | undefined, name: string, spec: object = { selfSigned: {} }) => ({
  apiVersion: 'cert-manager.io/v1',
  kind: namespace ? 'Issuer' : 'ClusterIssuer',
  metadata: { name, namespace },
  spec,
});

/** By default its Secret is `NAME-tls`, and its Issuer `self`. */
export const certificate = (namespace: string, name: string, spec: object = {}): KubeObject => ({
  ...ref('Certificate', name, namespace),
  spec: {
    secretName: `${name}-tls`,
    issuerRef: { name: 'self' },
    commonName: name,
    dnsNames: [`${name}.${namespace}.svc`],
    privateKey: { algorithm: 'ECDSA' },
    ...spec,
  },
});

export const conditionOf = ({ status }: KubeObject, type: string): KubeObject | undefined =>
  status?.conditions?.find((condition) => condition.type === type);

export const isReady = (object: KubeObject) => conditionOf(object, 'Ready')?.status === 'True';

/** Asks for a renewal, as `cmctl renew` does. */
export async function renew(api: Api, object: KubeObject): Promise<void> {
  const lastTransitionTime = new Date().toISOString().replace(/\.\d+/, '');
  const value = { type: 'Issuing', status: 'True', reason: 'ManuallyTriggered', lastTransitionTime };
  await api.request('PATCH', `${objectPath(object)}/status`, {
    body: [{ op: 'add', path: '/status/conditions/-', value }],
    headers: { 'content-type': 'application/json-patch+json' },
  });
}

/** The heartbeat of cert-manager's controller. */
export const certManagerLease = (namespace: string) => ({
  ...ref('Lease', 'cert-manager-controller', namespace),
  spec: { holderIdentity: 'cert-manager', renewTime: new Date().toISOString().replace('Z', '000Z') },
});
