// Builders of Ingresses, Gateways and ListenerSets, and CRDs that are just enough to store the last two.
import { crd, type KubeObject, READ, rule } from '../../../harness/vitest.ts';

const GROUP = 'gateway.networking.k8s.io';

export const INGRESS_RULES = [
  rule('cert-manager.io', ['certificates'], ['create', 'update', 'delete']),
  rule('networking.k8s.io', ['ingresses'], READ),
  rule(GROUP, ['gateways', 'listenersets'], READ),
];

export function gatewayCrd(kind: 'Gateway' | 'ListenerSet'): KubeObject {
  const definition = crd({ group: GROUP, kind });
  definition.metadata.annotations = { 'api-approved.kubernetes.io': 'unapproved, for tests' };
  return definition;
}

/** `cert-manager.io/` goes before each key. */
export const asking = (annotations: Record<string, string | null>) =>
  Object.fromEntries(Object.entries(annotations).map(([key, value]) => [`cert-manager.io/${key}`, value]));

/** By default it has the Secret `NAME-tls`, for `NAME.example`. */
export const ingress = (metadata: KubeObject, tls?: object[]) => ({
  apiVersion: 'networking.k8s.io/v1',
  kind: 'Ingress',
  metadata,
  spec: {
    defaultBackend: { service: { name: 'web', port: { number: 80 } } },
    tls: tls ?? [{ hosts: [`${metadata.name}.example`], secretName: `${metadata.name}-tls` }],
  },
});

export const listener = (name: string, secret = `${name}-tls`, more: object = {}) => ({
  name,
  hostname: `${name}.example`,
  port: 443,
  protocol: 'HTTPS',
  tls: { mode: 'Terminate', certificateRefs: [{ group: '', kind: 'Secret', name: secret }] },
  ...more,
});

export const gateway = (metadata: KubeObject, listeners: object[] = []) => ({
  apiVersion: `${GROUP}/v1`,
  kind: 'Gateway',
  metadata,
  spec: { gatewayClassName: 'any', listeners },
});

export const listenerSet = (metadata: KubeObject, parentRef: object, listeners: object[]) => ({
  apiVersion: `${GROUP}/v1`,
  kind: 'ListenerSet',
  metadata,
  spec: { parentRef, listeners },
});

/** Every annotation that sets a field, and the spec that cert-manager v1.21 makes of them for `all.example`. */
export const EVERY_ANNOTATION = asking({
  issuer: 'self',
  'common-name': 'all.example',
  'alt-names': 'a.example,b.example',
  'ip-sans': '192.0.2.1,2001:db8::1',
  'email-sans': 'a@example.com,b@example.com',
  'subject-organizations': '"Shop, Inc.","The ""Other"" One"',
  'subject-organizationalunits': 'web, edge',
  'subject-countries': 'CH',
  'subject-provinces': 'Zürich',
  'subject-localities': 'Winterthur',
  'subject-postalcodes': '8400',
  'subject-streetaddresses': 'Main 1',
  'subject-serialnumber': '42',
  duration: '1.5h',
  'renew-before': '600s',
  usages: 'server auth, digital signature',
  'revision-history-limit': '3',
  'private-key-algorithm': 'ECDSA',
  'private-key-encoding': 'PKCS8',
  'private-key-size': '384',
  'private-key-rotation-policy': 'Never',
  'secret-template': '{"Labels": {"tier": "edge"}, "annotations": {}}',
});

export const EVERY_FIELD = {
  secretName: 'all-tls',
  issuerRef: { name: 'self', kind: 'Issuer', group: 'cert-manager.io' },
  commonName: 'all.example',
  dnsNames: ['all.example', 'a.example', 'b.example'],
  ipAddresses: ['192.0.2.1', '2001:db8::1'],
  emailAddresses: ['a@example.com', 'b@example.com'],
  subject: {
    organizations: ['Shop, Inc.', 'The "Other" One'],
    organizationalUnits: ['web', ' edge'],
    countries: ['CH'],
    provinces: ['Zürich'],
    localities: ['Winterthur'],
    postalCodes: ['8400'],
    streetAddresses: ['Main 1'],
    serialNumber: '42',
  },
  duration: '1h30m0s',
  renewBefore: '10m0s',
  usages: ['server auth', 'digital signature'],
  revisionHistoryLimit: 3,
  privateKey: { algorithm: 'ECDSA', encoding: 'PKCS8', size: 384, rotationPolicy: 'Never' },
  secretTemplate: { labels: { tier: 'edge' } },
};
