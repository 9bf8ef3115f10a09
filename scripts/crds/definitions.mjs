// The CustomResourceDefinitions of Certificate, Issuer and ClusterIssuer, and the two that come with CertificateRequests.
import { certificate } from './certificate.mjs';
import { mistyped, object } from './fields.mjs';
import { issuer } from './issuer.mjs';
import { challenge, request } from './request.mjs';

const READY = '.status.conditions[?(@.type=="Ready")]';
const column = (name, jsonPath, more) => ({ name, type: 'string', jsonPath, ...more });

/**
 * Makes a rule on the spec apply only when the spec is written. The API server runs every rule on every write, and
 * excuses an unchanged value neither before 1.30 nor when the rule fails with an error. An object that was stored
 * before the rule existed could then get no status, and lose no finalizer.
 *
 * A rule that reads oldSelf does not run on a create, so there are two. A new object has no status, and a write that
 * changes the status cannot change the spec.
 */
function whenSpecIsWritten({ rule, ...rest }) {
  const sameSpec = '!has(oldSelf.status) || self.status != oldSelf.status || self.spec == oldSelf.spec';
  // A spec with a wrong type in it does not even equal itself.
  const stillMistyped = `${mistyped('oldSelf.spec')} && ${mistyped('self.spec')}`;
  return [
    { ...rest, rule: `has(self.status) || ${rule}` },
    { ...rest, rule: `!has(self.status) || ${sameSpec} || ${stillMistyped} || ${rule}` },
  ];
}

const statusRule = {
  fieldPath: '.status',
  rule: `!has(self.status) || !(${mistyped('self.status')}) || has(oldSelf.status) && ${mistyped('oldSelf.status')}`,
  message: 'each number in the status must be a whole number, with no decimal point',
};

const withReady = (...columns) => [
  column('Ready', `${READY}.status`),
  ...columns,
  column('Status', `${READY}.message`, { priority: 1 }),
];
const ISSUER_REF = ['group', 'kind', 'name'].map((name) => `.spec.issuerRef.${name}`);

function definition({
  kind,
  scope,
  shortNames,
  description,
  columns = withReady(),
  selectable,
  spec,
  status,
  rules,
  ...more
}) {
  const { group = 'cert-manager.io', categories = ['cert-manager'] } = more;
  const singular = kind.toLowerCase();
  const plural = `${singular}s`;
  const version = {
    name: 'v1',
    served: true,
    storage: true,
    subresources: { status: {} },
    selectableFields: selectable?.map((jsonPath) => ({ jsonPath })),
    additionalPrinterColumns: [...columns, column('Age', '.metadata.creationTimestamp', { type: 'date' })],
    schema: {
      openAPIV3Schema: {
        ...object({ 'spec!': spec, status }, description),
        'x-kubernetes-validations': [...rules.flatMap(whenSpecIsWritten), statusRule],
      },
    },
  };
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.${group}` },
    spec: {
      group,
      scope,
      names: { kind, listKind: `${kind}List`, singular, plural, shortNames, categories },
      versions: [version],
    },
  };
}

export const definitions = [
  definition({
    kind: 'Certificate',
    scope: 'Namespaced',
    shortNames: ['cert', 'certs'],
    description: 'Asks for a key and a certificate in a Secret, renewed before they expire.',
    columns: withReady(column('Secret', '.spec.secretName'), column('Issuer', '.spec.issuerRef.name', { priority: 1 })),
    selectable: ISSUER_REF,
    ...certificate,
  }),
  definition({
    kind: 'Issuer',
    scope: 'Namespaced',
    shortNames: ['iss'],
    description: 'Signs the Certificates of its own namespace. The Secrets that it names are there too.',
    ...issuer,
  }),
  definition({
    kind: 'ClusterIssuer',
    scope: 'Cluster',
    shortNames: ['ciss'],
    description:
      'Signs Certificates of any namespace. The Secrets that it names are in the cluster resource namespace.',
    ...issuer,
  }),
];

export const requestDefinitions = [
  definition({
    kind: 'CertificateRequest',
    scope: 'Namespaced',
    shortNames: ['cr', 'crs'],
    description:
      'Asks an issuer, once, to sign a certificate for a key that the requester keeps. It is signed when it is approved.',
    columns: [
      ...['Approved', 'Denied'].map((type) => column(type, `.status.conditions[?(@.type=="${type}")].status`)),
      ...withReady(column('Issuer', '.spec.issuerRef.name'), column('Requester', '.spec.username')),
    ],
    selectable: ISSUER_REF,
    ...request,
  }),
  definition({
    kind: 'Challenge',
    group: 'acme.cert-manager.io',
    categories: ['cert-manager', 'cert-manager-acme'],
    scope: 'Namespaced',
    description:
      'An ACME challenge. cainjector makes none and acts on none. Knative does not start unless it can list them.',
    columns: [
      column('State', '.status.state'),
      column('Domain', '.spec.dnsName'),
      column('Reason', '.status.reason', { priority: 1 }),
    ],
    selectable: ISSUER_REF,
    ...challenge,
  }),
];
