// Each test changes one thing in an operator's manifests, which are clean as they stand.
import { expect, test } from 'vitest';
import { makeCa } from '../../../harness/certificates.ts';
import { base64 } from '../../../harness/objects.ts';
import { draftCa, keyOf, mlDsaKey, signDraft, toPem } from '../../../harness/raw-certificates.ts';
import { systemClock } from '../../../src/base/clock.ts';
import { selectedSettings } from '../../../src/cli/connection.ts';
import { CHECK_FLAGS } from '../../../src/cli/commands/check/flags.ts';
import { withDefaults } from '../../../src/cli/flags/flags.ts';
import { checkManifests } from '../../../src/diagnose/check-manifests.ts';
import { parseManifests } from '../../../src/diagnose/inputs/manifests/parse.ts';
import type { KubeObject } from '../../../harness/kinds.ts';

const FROM = 'cert-manager.io/inject-ca-from';
const FROM_SECRET = 'cert-manager.io/inject-ca-from-secret';
const SERVING = 'cainjector/serving-secret';

const object = (apiVersion: string, kind: string, name: string, rest: object = {}): KubeObject => ({
  apiVersion,
  kind,
  metadata: { namespace: 'shop', name, annotations: {} },
  ...structuredClone(rest),
});
const certManager = (kind: string, name: string, spec: object) => object('cert-manager.io/v1', kind, name, { spec });

function operator(id = '') {
  const name = `webhook${id}`;
  const container = { name: 'a', ports: [{ name: 'https', containerPort: 9443 }], volumeMounts: [{ name: 'tls' }] };
  const volumes = [{ name: 'tls', secret: { secretName: `tls${id}` } }];
  const template = { metadata: { labels: { app: name, tier: 'control' } }, spec: { containers: [container], volumes } };
  const clientConfig = { service: { namespace: 'shop', name } };
  const parts = {
    target: object('admissionregistration.k8s.io/v1', 'ValidatingWebhookConfiguration', name, {
      webhooks: [{ name: 'a.example.com', clientConfig }],
    }),
    service: object('v1', 'Service', name, {
      spec: { selector: { tier: 'control', app: name }, ports: [{ port: 443, targetPort: 9443 }] },
    }),
    deployment: object('apps/v1', 'Deployment', name, { spec: { template } }),
    certificate: certManager('Certificate', `serving-cert${id}`, {
      secretName: `tls${id}`,
      dnsNames: [`${name}.shop.svc`],
      issuerRef: { name: `issuer${id}` },
    }),
    issuer: certManager('Issuer', `issuer${id}`, { selfSigned: {} }),
  };
  parts.target.metadata.annotations[FROM] = `shop/serving-cert${id}`;
  return parts as Record<string, KubeObject>;
}

const parse = (objects: KubeObject[]) => parseManifests('a.json', Buffer.from(JSON.stringify(objects)));
const settings = selectedSettings(withDefaults(CHECK_FLAGS, {}), []);
const INGRESS = {
  defaultIssuer: { name: '', kind: '', group: '' },
  autoAnnotations: [],
  extraAnnotations: [],
  extraProtocols: [],
};
const DEFAULTS = {
  ingressCertificates: false,
  ingress: INGRESS,
  complete: false,
  everything: true,
  ignore: [],
  leaseNamespace: 'kube-system',
};
const run = (manifests: Awaited<ReturnType<typeof parse>>, options = {}) =>
  checkManifests(
    manifests,
    { settings, clock: systemClock, signal: new AbortController().signal },
    { ...DEFAULTS, ...options },
  );

type Change = (parts: Record<string, KubeObject>) => unknown;

/** Such as `error NoBundle: It has no caBundle`. */
async function findings(change: Change, options = {}) {
  const parts = operator();
  await change(parts);
  const report = await run(await parse(Object.values(parts)), options);
  return report.findings.map(({ severity, code, message }) => `${severity} ${code}: ${message}`);
}

const podOf = (workload: KubeObject) => workload.spec.template.spec;
const byService: Change = (parts) => {
  delete parts.certificate;
  parts.service.metadata.annotations = { [SERVING]: 'tls' };
  parts.target.metadata.annotations = { [FROM_SECRET]: 'shop/tls' };
};
const byCa: Change = (parts) => {
  parts.ca = certManager('Certificate', 'ca', {
    isCA: true,
    commonName: 'ca',
    secretName: 'ca',
    issuerRef: { name: 'issuer' },
  });
  parts.caIssuer = certManager('Issuer', 'ca', { ca: { secretName: 'ca' } });
  parts.certificate.spec.issuerRef.name = 'ca';
  parts.target.metadata.annotations[FROM] = 'shop/ca';
};
const covering = (resources: string[], more = {}): Change => {
  const rules = [{ apiGroups: ['*'], apiVersions: ['*'], operations: ['*'], resources }];
  return ({ target }) => Object.assign(target.webhooks[0], { rules }, more);
};
const notIn = (key: string, ...values: string[]) => ({ matchExpressions: [{ key, operator: 'NotIn', values }] });
const policy = (spec: object): Change => {
  return (parts) =>
    (parts.policy = object('networking.k8s.io/v1', 'NetworkPolicy', 'ingress', { spec: { podSelector: {}, ...spec } }));
};
const both = (...changes: Change[]): Change => {
  return (parts) => changes.forEach((change) => change(parts));
};
const shipping = (ca: string): Change => {
  return ({ target }) => {
    target.metadata.annotations = { [FROM]: 'none' };
    target.webhooks[0].clientConfig.caBundle = base64(ca);
  };
};
const neighbour = (ports: object[]): Change => {
  return (parts) => {
    parts.other = structuredClone(parts.deployment);
    parts.other.metadata.name = 'other';
    podOf(parts.other).containers[0].ports = ports;
  };
};

const usages = (part: string, ...list: string[]): Change => {
  return (parts) => (parts[part].spec.usages = list);
};

const HEALTHY: Record<string, Change> = {
  'with usages for both sides': usages('certificate', 'client auth', 'server auth'),
  'with no extended key usage': usages('certificate', 'digital signature'),
  'with a client certificate of the same name that is not mounted': (parts) =>
    (parts.client = certManager('Certificate', 'client', {
      ...parts.certificate.spec,
      secretName: 'client',
      usages: ['client auth'],
    })),
  'as they stand': () => {},
  'with no namespaces': (parts) => Object.values(parts).forEach(({ metadata }) => delete metadata.namespace),
  'with the Service issuer': byService,
  'with a CA above the leaf': byCa,
  'with a real bundle beside "none"': shipping((await makeCa()).cert),
  'with a second workload that has the port': neighbour([{ containerPort: 9443 }]),
  'with a webhook on Pods that fails open': covering(['pods'], { failurePolicy: 'Ignore' }),
  'with a webhook on a subresource': covering(['pods/exec']),
  'with its namespaces exempt': covering(['*'], {
    namespaceSelector: notIn('kubernetes.io/metadata.name', 'shop', 'kube-system'),
  }),
  'with its Pods exempt': covering(['pods'], { objectSelector: notIn('app', 'webhook') }),
  'with namespaces that opt in': covering(['*'], { namespaceSelector: { matchLabels: { inject: 'true' } } }),
  "with a policy for the Pod's port": policy({ ingress: [{ ports: [{ port: 9443 }] }] }),
  'with a policy for its name': policy({ ingress: [{ ports: [{ port: 'https' }] }] }),
  'with a policy for a range': policy({ ingress: [{ ports: [{ port: 9000, endPort: 9500 }] }] }),
  'with a policy for every port': policy({ ingress: [{ from: [{ ipBlock: { cidr: '10.0.0.0/8' } }] }] }),
  'with a policy for egress': policy({ policyTypes: ['Egress'] }),
  'with a policy for other Pods': policy({ podSelector: { matchLabels: { app: 'db' } } }),
  "with a policy, on the host's network": both(policy({}), ({ deployment }) => (podOf(deployment).hostNetwork = true)),
  'with an issuer that needs cert-manager': ({ issuer }) => (issuer.spec = { acme: {} }),
  'with a subPath mount of another Secret': ({ deployment }) => {
    podOf(deployment).volumes.push({ name: 'token', secret: { secretName: 'token' } });
    podOf(deployment).containers[0].volumeMounts.push({ name: 'token', subPath: 'token' });
  },
  'with a sidecar that writes the Secret': (parts) => {
    delete parts.certificate;
    parts.target.metadata.annotations = { [FROM_SECRET]: 'shop/tls' };
    podOf(parts.deployment).initContainers = [{ args: ['issue', '--secret=shop/tls'] }];
  },
};

test.for(Object.entries(HEALTHY))(
  'finds nothing in the manifests %s, also if they are complete',
  async ([, change]) => {
    expect(await findings(change)).toEqual([]);
    expect(await findings(change, { complete: true })).toEqual([]);
  },
);

const naming = (value: string): Change => {
  return ({ target }) => (target.metadata.annotations[FROM] = value);
};
const secondCertificate: Change = (parts) =>
  (parts.second = certManager('Certificate', 'second', parts.certificate.spec));
const serving = (annotations: object): Change =>
  both(byService, ({ service }) => (service.metadata.annotations = annotations));

const FAULTS: Record<string, [Change, RegExp]> = {
  'two Certificates with one Secret': [
    secondCertificate,
    /^error SecretConflict: .*shop\/second, Certificate shop\/serving-cert/,
  ],
  'the same with no webhook': [both(secondCertificate, (parts) => delete parts.target), /^error SecretConflict/],
  'a Service and a Certificate with one Secret': [
    ({ service }) => (service.metadata.annotations[SERVING] = 'tls'),
    /^error SecretConflict: .*Service shop\/webhook/,
  ],
  'the wrong namespace': [naming('default/serving-cert'), /^warning SourceNotFound: .*"shop\/serving-cert"/],
  'a near-namesake': [naming('shop/serving-crt'), /^warning SourceNotFound: .*"shop\/serving-cert"/],
  'a name with a prefix': [naming('shop/release-serving-cert'), /^warning SourceNotFound: .*"shop\/serving-cert"/],
  "the Secret's name for the Certificate's": [naming('shop/tls'), /^warning SourceNotFound: .*"shop\/serving-cert"/],
  'the CA of a leaf with the wrong names': [
    both(byCa, ({ certificate }) => (certificate.spec.dnsNames = ['webhook.default.svc'])),
    /^error NameMismatch: Certificate shop\/serving-cert is for "webhook.default.svc"/,
  ],
  "a Certificate's Secret that does not opt in": [
    ({ target }) => (target.metadata.annotations = { [FROM_SECRET]: 'shop/tls' }),
    /^warning SourceNotAllowed: .*inject-ca-from: shop\/serving-cert/,
  ],
  'an invalid Certificate': [
    ({ certificate }) => (certificate.spec.duration = '1m'),
    /^error InvalidSpec: Certificate shop/,
  ],
  'serving-secrets': [serving({ [`${SERVING}s`]: 'tls' }), /^error InvalidAnnotation: .*misspelt/],
  'serving-secret: NS/NAME': [serving({ [SERVING]: 'shop/tls' }), /^error InvalidAnnotation: .*no namespace before it/],
  'the same with no webhook for the Service': [
    both(serving({ [SERVING]: 'shop/tls' }), (parts) => delete parts.target),
    /^error InvalidAnnotation/,
  ],
  'a Service and a webhook with different Secrets': [
    both(byService, ({ target }) => (target.metadata.annotations[FROM_SECRET] = 'shop/webhook-tls')),
    /^error UnknownAuthority: .*inject-ca-from-secret: shop\/tls\.$/,
  ],
  "a stub in the place of the issuer's Secret": [
    both(byService, (parts) => (parts.stub = object('v1', 'Secret', 'tls'))),
    /^error NotOwned/,
  ],
  'a subPath mount': [
    ({ deployment }) => (podOf(deployment).containers[0].volumeMounts[0].subPath = 'tls.crt'),
    /^warning SubPathMount: Deployment webhook mounts Secret shop\/tls/,
  ],
  'a Certificate that is only for clients': [
    usages('certificate', 'digital signature', 'client auth'),
    /^error UnknownAuthority: Certificate shop\/serving-cert .*Add "server auth"/,
  ],
  'the same with no workload among the files': [
    both(usages('certificate', 'client auth'), (parts) => delete parts.deployment),
    /^error UnknownAuthority: .*"server auth"/,
  ],
  'the same under a CA': [
    both(byCa, usages('certificate', 'client auth')),
    /^error UnknownAuthority: Certificate shop\/serving-cert /,
  ],
  'a CA that is only for clients': [
    both(byCa, usages('ca', 'cert sign', 'client auth')),
    /^error UnknownAuthority: Certificate shop\/ca .*under it/,
  ],
  'an ML-DSA CA, which depends on the cluster': [
    shipping(toPem(signDraft(draftCa('new', { key: mlDsaKey() })))),
    /^info NotChecked: .*needs Kubernetes 1.38/,
  ],
  'a webhook on its own Pods': [covering(['pods']), /^warning BlocksItself: .*its own Pods\..*values: \[shop\]/],
  'a webhook on its own Secret': [covering(['secrets/*']), /^warning BlocksItself: .*its own Secret shop\/tls\./],
  'a webhook on everything': [covering(['*']), /^warning BlocksItself: .*Lease.*values: \[shop, kube-system\]/],
  'a selector that fits another workload': [neighbour([]), /^warning SelectorTooWide: .*Deployment other/],
  'a targetPort that names no port': [
    ({ service }) => (service.spec.ports[0].targetPort = 'tls'),
    /^warning NoEndpoints: .*"tls"/,
  ],
  'a UDP port': [({ service }) => (service.spec.ports[0].protocol = 'UDP'), /^error PortMissing: .*443\/UDP/],
  "a policy for the Service's port": [
    policy({ ingress: [{ ports: [{ port: 443 }] }] }),
    /^warning NetworkPolicyBlocks: .*not the Service's 443/,
  ],
  'a policy for UDP': [
    policy({ ingress: [{ ports: [{ port: 9443, protocol: 'UDP' }] }] }),
    /^warning NetworkPolicyBlocks/,
  ],
  'a policy that denies all': [policy({}), /^warning NetworkPolicyBlocks/],
  'a dummy CA that has expired': [
    shipping((await makeCa({ notAfter: -60 })).cert),
    /^warning ServingExpired: .*injects its own/,
  ],
  'a CA that Go cannot use': [
    shipping(toPem(signDraft(draftCa('odd', { key: keyOf('Ed448') })))),
    /^warning UnusableCertificate: .*Ed448/,
  ],
};

test.for(Object.entries(FAULTS))('finds %s', async ([, [change, expected]]) => {
  expect(await findings(change)).toEqual([expect.stringMatching(expected)]);
});

test.for([
  ['service', 'error ServiceMissing'],
  ['deployment', 'error NoEndpoints'],
  ['certificate', 'error SourceNotFound'],
  ['issuer', 'error IssuerNotFound'],
])('an absent %s is missing only if the files are complete', async ([part, expected]) => {
  const without: Change = (parts) => delete parts[part];
  expect(await findings(without)).toEqual([]);
  expect(await findings(without, { complete: true })).toEqual([expect.stringContaining(expected)]);
});

test('a UDP port does not hide its TCP twin', async () => {
  expect(await findings(({ service }) => service.spec.ports.unshift({ port: 443, protocol: 'UDP' }))).toEqual([]);
});

test('what needs cert-manager is a finding only for the built-in issuer', async () => {
  expect(await findings(({ issuer }) => (issuer.spec = { acme: {} }), { certificateIssuer: true })).toEqual([
    expect.stringMatching(/^error Unsupported: .*acme/),
  ]);
});

const READY = { conditions: [{ type: 'Ready', status: 'True' }] };
const NEEDS_CERT_MANAGER: Record<string, [Change, RegExp]> = {
  'the issuer of a Certificate that is Ready, as kubectl prints it': [
    ({ issuer, certificate }) => ((issuer.spec = { acme: {} }), (certificate.status = READY)),
    /^error Unsupported: .*acme/,
  ],
  'an issuer that no Certificate names': [
    (parts) => (parts.spare = certManager('ClusterIssuer', 'spare', { venafi: {} })),
    /^warning Unsupported: ClusterIssuer spare: .*venafi/,
  ],
  'an external issuer': [
    ({ certificate }) => (certificate.spec.issuerRef = { group: 'pca.example.com', kind: 'PcaIssuer', name: 'a' }),
    /^error Unsupported: .*pca\.example\.com.*cert-manager/,
  ],
};

test.for(Object.entries(NEEDS_CERT_MANAGER))(
  'before leaving cert-manager, names %s',
  async ([, [change, expected]]) => {
    expect(await findings(change, { certificateIssuer: true })).toEqual([expect.stringMatching(expected)]);
    expect(await findings(change)).toEqual([]);
  },
);

test('an issuer that no Certificate names is no finding if it is supported, or silenced', async () => {
  const supported: Change = (parts) => (parts.spare = certManager('Issuer', 'spare', { selfSigned: {} }));
  const silenced: Change = (parts) => {
    parts.spare = certManager('Issuer', 'spare', { acme: {} });
    parts.spare.metadata.annotations['cainjector/ignore-findings'] = 'Unsupported';
  };
  expect(await findings(supported, { certificateIssuer: true })).toEqual([]);
  expect(await findings(silenced, { certificateIssuer: true })).toEqual([]);
});

test('a code is silenced by --ignore, or by an annotation on the target or on the object at fault', async () => {
  const ignoring = (part: string, codes: string): Change => {
    return (parts) => (parts[part].metadata.annotations['cainjector/ignore-findings'] = codes);
  };
  const faults = both(neighbour([]), ({ certificate }) => (certificate.spec.duration = '1m'));
  const codes = async (change: Change, options = {}) =>
    (await findings(both(faults, change), options)).map((text) => /^\w+ (\w+)/.exec(text)![1]);
  expect(await codes(() => {})).toEqual(['InvalidSpec', 'SelectorTooWide']);
  expect(await codes(() => {}, { ignore: ['InvalidSpec'] })).toEqual(['SelectorTooWide']);
  expect(await codes(ignoring('target', 'InvalidSpec, SelectorTooWide'))).toEqual([]);
  expect(await codes(ignoring('service', 'SelectorTooWide'))).toEqual(['InvalidSpec']);
  expect(await codes(ignoring('certificate', 'InvalidSpec'))).toEqual(['SelectorTooWide']);
});

test('ten times the webhooks, Services and Certificates take ten times the look-ups', async () => {
  async function reads(amount: number) {
    const operators = Array.from({ length: amount }, (_, index) => operator(`-${index}`));
    // A name that is not found starts the search for one like it.
    operators.forEach(({ target }, index) => index % 2 && (target.metadata.annotations[FROM] += 'x'));
    let total = 0;
    const manifests = (await parse(operators.flatMap(Object.values))).map(
      (manifest) => new Proxy(manifest, { get: (target, key) => (total++, Reflect.get(target, key)) }),
    );
    expect((await run(manifests)).findings).toHaveLength(amount / 2);
    return total;
  }
  expect(await reads(400)).toBeLessThanOrEqual(10 * (await reads(40)));
});
