// Objects that between them fill every field of the API. They are written apart from the schemas, to check those.
import { uniqueName, type KubeObject } from '../../../harness/vitest.ts';

/** The fields whose Go type decodes less than their JSON type allows are known by these values. */
export const SAMPLE = {
  durations: ['2160h', '360h', '2h', '90s'],
  time: '2030-01-31T12:00:00Z',
  bytes: 'UEVN',
  quantity: '64Mi',
  int32: 32,
  json: { any: [{ thing: 1.5 }, 'at all'] },
};
const { time, bytes, quantity, int32 } = SAMPLE;

const texts = (names: string) => Object.fromEntries(names.split(' ').map((name) => [name, `some-${name}`]));
const lists = (names: string) => Object.fromEntries(names.split(' ').map((name) => [name, [`some-${name}`]]));
const secret = { name: 'secret', key: 'key' };
const labels = { team: 'shop' };
const serviceAccountRef = { name: 'account', audiences: ['vault'] };
const conditions = [
  { type: 'Ready', status: 'True', ...texts('reason message'), lastTransitionTime: time, observedGeneration: 1 },
];

const required = { secretName: 'web-tls', issuerRef: { name: 'ca' } };
const subtrees = lists('dnsDomains ipRanges emailAddresses uriDomains');
const keystore = { create: true, password: 'changeit', passwordSecretRef: secret };

const certificateSpec = {
  secretName: 'web-tls',
  issuerRef: { name: 'ca', kind: 'Issuer', group: 'cert-manager.io' },
  ...texts('commonName literalSubject'),
  ...lists('dnsNames ipAddresses uris emailAddresses'),
  otherNames: [texts('oid utf8Value')],
  subject: {
    ...lists('organizations organizationalUnits countries provinces localities streetAddresses postalCodes'),
    serialNumber: '7',
  },
  duration: '2160h',
  renewBefore: '360h',
  renewal: { policy: 'RenewBefore', windows: [{ cron: '0 2 * * *', timezone: 'UTC', windowDuration: '2h' }] },
  privateKey: { algorithm: 'ECDSA', size: 384, encoding: 'PKCS8', rotationPolicy: 'Never' },
  signatureAlgorithm: 'ECDSAWithSHA384',
  isCA: true,
  usages: ['server auth'],
  encodeUsagesInRequest: false,
  nameConstraints: { critical: true, permitted: subtrees, excluded: subtrees },
  secretTemplate: { labels, annotations: labels },
  additionalOutputFormats: [{ type: 'DER' }],
  keystores: { jks: { ...keystore, alias: 'web' }, pkcs12: { ...keystore, profile: 'Modern2026' } },
  revisionHistoryLimit: int32,
};

const certificateStatus = {
  conditions,
  ...{ notBefore: time, notAfter: time, renewalTime: time, lastFailureTime: time },
  ...{ revision: 2, failedIssuanceAttempts: 1, nextPrivateKeySecretName: 'next' },
  acme: {
    ari: {
      ...texts('explanationURL lastError'),
      ...{ lastChecked: time, nextCheck: time, suggestedWindow: { start: time, end: time } },
    },
  },
};

const matchExpressions = [{ key: 'zone', operator: 'In', values: ['a'] }];
const nodeTerm = { matchExpressions, matchFields: matchExpressions };
const selector = { matchLabels: labels, matchExpressions };
const podAffinityTerm = {
  ...{ labelSelector: selector, namespaceSelector: selector, topologyKey: 'zone' },
  ...lists('namespaces matchLabelKeys mismatchLabelKeys'),
};
const podAffinity = {
  requiredDuringSchedulingIgnoredDuringExecution: [podAffinityTerm],
  preferredDuringSchedulingIgnoredDuringExecution: [{ weight: int32, podAffinityTerm }],
};
const nodeAffinity = {
  requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [nodeTerm] },
  preferredDuringSchedulingIgnoredDuringExecution: [{ weight: int32, preference: nodeTerm }],
};
const metadata = { labels, annotations: labels };
const podTemplate = {
  metadata,
  spec: {
    ...texts('priorityClassName serviceAccountName'),
    nodeSelector: labels,
    affinity: { nodeAffinity, podAffinity, podAntiAffinity: podAffinity },
    tolerations: [{ ...texts('key operator value effect'), tolerationSeconds: 60 }],
    imagePullSecrets: [{ name: 'registry' }],
    resources: { requests: { memory: quantity }, limits: { memory: quantity } },
    securityContext: {
      ...{ runAsUser: 1, runAsGroup: 2, fsGroup: 3, supplementalGroups: [4], runAsNonRoot: true },
      fsGroupChangePolicy: 'Always',
      seLinuxOptions: texts('user role type level'),
      seccompProfile: texts('type localhostProfile'),
      sysctls: [texts('name value')],
    },
  },
};

const dns01 = {
  cnameStrategy: 'Follow',
  acmeDNS: { host: 'dns.example', accountSecretRef: secret },
  akamai: {
    serviceConsumerDomain: 'akamai.example',
    ...{ accessTokenSecretRef: secret, clientSecretSecretRef: secret, clientTokenSecretRef: secret },
  },
  azureDNS: {
    ...texts('clientID subscriptionID tenantID resourceGroupName hostedZoneName'),
    ...{ environment: 'AzurePublicCloud', zoneType: 'AzurePublicZone', clientSecretSecretRef: secret },
    managedIdentity: texts('clientID resourceID tenantID'),
  },
  cloudDNS: { ...texts('project hostedZoneName'), serviceAccountSecretRef: secret },
  cloudflare: { email: 'a@example.com', apiKeySecretRef: secret, apiTokenSecretRef: secret },
  digitalocean: { tokenSecretRef: secret },
  rfc2136: { ...texts('nameserver tsigAlgorithm tsigKeyName'), protocol: 'TCP', tsigSecretSecretRef: secret },
  route53: {
    ...texts('accessKeyID hostedZoneID region role'),
    ...{ accessKeyIDSecretRef: secret, secretAccessKeySecretRef: secret, auth: { kubernetes: { serviceAccountRef } } },
  },
  webhook: { ...texts('groupName solverName'), config: SAMPLE.json },
};

const ingress = { ...texts('ingressClassName class name serviceType'), ingressTemplate: { metadata }, podTemplate };
const parentRefs = [{ ...texts('group kind namespace name sectionName'), port: int32 }];

const acme = {
  ...texts('server email preferredChain profile'),
  ...{ caBundle: bytes, skipTLSVerify: true, disableAccountKeyGeneration: true, enableDurationFeature: true },
  privateKeySecretRef: secret,
  externalAccountBinding: { keyID: 'id', keySecretRef: secret, keyAlgorithm: 'HS256' },
  solvers: [
    { dns01, selector: { matchLabels: labels, ...lists('dnsNames dnsZones') }, waitInsteadOfSelfCheck: '90s' },
    { http01: { ingress } },
    { http01: { gatewayHTTPRoute: { serviceType: 'ClusterIP', labels, parentRefs, podTemplate } } },
  ],
};

const vault = {
  ...texts('server serverName path namespace'),
  ...{ caBundle: bytes, caBundleSecretRef: secret, clientCertSecretRef: secret, clientKeySecretRef: secret },
  auth: {
    tokenSecretRef: secret,
    appRole: { ...texts('path roleId'), secretRef: secret },
    kubernetes: { ...texts('role mountPath'), secretRef: secret, serviceAccountRef },
    clientCertificate: texts('name mountPath secretName'),
    aws: { ...texts('role mountPath region iamRoleArn vaultHeaderValue'), serviceAccountRef },
  },
};

const credentialsRef = { name: 'login' };
const venafi = (server: object) => ({ spec: { venafi: { zone: 'zone', ...server } } });

const issuers = [
  { spec: { selfSigned: lists('crlDistributionPoints') } },
  {
    spec: { ca: { secretName: 'ca', ...lists('crlDistributionPoints ocspServers issuingCertificateURLs') } },
    status: { conditions, acme: texts('uri lastRegisteredEmail lastPrivateKeyHash') },
  },
  { spec: { acme } },
  { spec: { vault } },
  venafi({ tpp: { url: 'https://tpp.example', credentialsRef, caBundle: bytes, caBundleSecretRef: secret } }),
  venafi({ cloud: { url: 'https://cloud.example', apiTokenSecretRef: secret } }),
  venafi({ ngts: { ...texts('url tokenEndpoint tsgID'), credentialsRef } }),
];

/** An object with a name of its own, which shares no part with another. */
export function build(kind: string, body: object): KubeObject {
  const metadata = { name: uniqueName('object'), namespace: kind === 'ClusterIssuer' ? undefined : 'default' };
  return JSON.parse(JSON.stringify({ apiVersion: 'cert-manager.io/v1', kind, metadata, ...body }));
}

export const certificateWith = (fields: object) => build('Certificate', { spec: { ...required, ...fields } });

export function fullObjects(kinds = ['Certificate', 'Issuer', 'ClusterIssuer']): KubeObject[] {
  const certificates = [
    { spec: certificateSpec, status: certificateStatus },
    { spec: { ...required, renewBeforePercentage: int32 } },
  ];
  return kinds.flatMap((kind) => (kind === 'Certificate' ? certificates : issuers).map((body) => build(kind, body)));
}
