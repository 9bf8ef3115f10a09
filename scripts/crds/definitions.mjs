// The CustomResourceDefinitions of Certificate, Issuer and ClusterIssuer.
import { certificate } from './certificate.mjs';
import { mistyped, object } from './fields.mjs';
import { issuer } from './issuer.mjs';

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

function definition({ kind, scope, shortNames, description, columns = [], selectable, spec, status, rules }) {
  const singular = kind.toLowerCase();
  const plural = `${singular}s`;
  const version = {
    name: 'v1',
    served: true,
    storage: true,
    subresources: { status: {} },
    selectableFields: selectable?.map((jsonPath) => ({ jsonPath })),
    additionalPrinterColumns: [
      column('Ready', `${READY}.status`),
      ...columns,
      column('Status', `${READY}.message`, { priority: 1 }),
      column('Age', '.metadata.creationTimestamp', { type: 'date' }),
    ],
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
    metadata: { name: `${plural}.cert-manager.io` },
    spec: {
      group: 'cert-manager.io',
      scope,
      names: { kind, listKind: `${kind}List`, singular, plural, shortNames, categories: ['cert-manager'] },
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
    columns: [column('Secret', '.spec.secretName'), column('Issuer', '.spec.issuerRef.name', { priority: 1 })],
    selectable: ['group', 'kind', 'name'].map((name) => `.spec.issuerRef.${name}`),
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
