// The CustomResourceDefinition of Bundle.
import { boolean, choice, conditions, list, object, string, stringMap, strings } from './fields.mjs';

const SYNCED = '.status.conditions[?(@.type=="Synced")]';
const column = (name, jsonPath, more) => ({ name, type: 'string', jsonPath, ...more });
const name = (description) => string(description, { minLength: 1, maxLength: 253 });
const key = (description) => ({ ...name(description), pattern: '^[-._a-zA-Z0-9]+$' });

/** Each rule is `[CEL, message]`. */
const ruled = (schema, ...rules) => ({
  ...schema,
  'x-kubernetes-validations': rules.map(([rule, message]) => ({ rule, message })),
});
const atomic = (schema) => ({ ...schema, 'x-kubernetes-map-type': 'atomic' });
const howMany = (...fields) => `(${fields.map((field) => `(has(self.${field}) ? 1 : 0)`).join(' + ')})`;

function selector(description) {
  const requirement = object({
    'key!': string('The label.'),
    'operator!': choice(['In', 'NotIn', 'Exists', 'DoesNotExist']),
    values: strings('For In and NotIn.'),
  });
  const fields = {
    matchLabels: stringMap('Labels that must all be there.'),
    matchExpressions: list(requirement, 'Requirements that must all hold.'),
  };
  return atomic(object(fields, description));
}

function objects(kind) {
  const fields = {
    name: name(`The ${kind}'s name. Set this or selector.`),
    selector: selector(`Takes every ${kind} with these labels.`),
    key: key('The key that holds the certificates. Set this or includeAllKeys.'),
    includeAllKeys: boolean('Takes the certificates under every key. A TLS Secret is refused.'),
  };
  return ruled(
    atomic(object(fields, `${kind}s in the trust namespace.`)),
    ['has(self.name) != has(self.selector)', 'set either name or selector'],
    ['has(self.key) != (has(self.includeAllKeys) && self.includeAllKeys)', 'set either key or includeAllKeys: true'],
  );
}

const sourceFields = {
  configMap: objects('ConfigMap'),
  secret: objects('Secret'),
  inLine: string('Certificates as PEM.', { minLength: 1, maxLength: 1024 * 1024 }),
  useDefaultCAs: boolean('Takes the public CAs that the controller was built with.'),
};
const source = ruled(atomic(object(sourceFields)), [
  `${howMany(...Object.keys(sourceFields))} == 1`,
  'set exactly one of configMap, secret, inLine and useDefaultCAs',
]);

const sources = ruled(
  list(source, 'Where the certificates come from. Each is taken once.', { minItems: 1, maxItems: 100 }),
  ['self.filter(each, has(each.useDefaultCAs)).size() <= 1', 'set useDefaultCAs at most once'],
  ['self.exists(each, !has(each.useDefaultCAs) || each.useDefaultCAs)', 'add a source that gives certificates'],
);

const unreserved = () =>
  ruled(stringMap(), [
    "self.all(key, !key.startsWith('trust.cert-manager.io/') && !key.startsWith('trust-manager.io/'))",
    'the prefixes trust.cert-manager.io/ and trust-manager.io/ are reserved',
  ]);

const template = (kind) =>
  object(
    {
      'key!': key('The key that gets the certificates, as PEM.'),
      metadata: object({ annotations: unreserved(), labels: unreserved() }, 'Put on each copy.'),
    },
    `Writes a ${kind} with the Bundle's name in each namespace.`,
  );

const password = (description, more) => string(description, { maxLength: 128, ...more });
const formats = {
  jks: atomic(
    object(
      {
        'key!': key('The key that gets it.'),
        password: password('It protects nothing.', { minLength: 1, default: 'changeit' }),
      },
      'A Java truststore.',
    ),
  ),
  pkcs12: atomic(
    object(
      {
        'key!': key('The key that gets it.'),
        password: password('Without one, the file is neither encrypted nor signed.', { default: '' }),
        profile: choice(['LegacyRC2', 'LegacyDES', 'Modern2023'], 'The ciphers for a password. LegacyRC2 by default.'),
      },
      'A PKCS#12 truststore.',
    ),
  ),
};

function differ(one, other) {
  const has = (path) => (path.includes('.') ? `has(self.additionalFormats) && has(self.${path})` : `has(self.${path})`);
  return `!(${has(one)} && ${has(other)} && self.${one}.key == self.${other}.key)`;
}
const [JKS, PKCS12] = ['additionalFormats.jks', 'additionalFormats.pkcs12'];
const pairs = [
  [JKS, PKCS12],
  ...['configMap', 'secret'].flatMap((kind) => [
    [kind, JKS],
    [kind, PKCS12],
  ]),
];

const target = ruled(
  object(
    {
      configMap: template('ConfigMap'),
      secret: template('Secret'),
      additionalFormats: ruled(object(formats, 'Further keys of each copy, with the same certificates.'), [
        'has(self.jks) || has(self.pkcs12)',
        'set jks, pkcs12, or both',
      ]),
      namespaceSelector: selector('The namespaces that get a copy. All, by default.'),
    },
    'Where the copies go.',
  ),
  ['has(self.configMap) || has(self.secret)', 'set configMap, secret, or both'],
  [pairs.map((pair) => differ(...pair)).join(' && '), 'each format needs a key of its own'],
);

const schema = object(
  {
    'spec!': object({
      'sources!': sources,
      target,
    }),
    status: object({
      conditions: conditions('Synced says whether every copy holds the certificates of the sources.'),
      defaultCAVersion: name('Names the set of public CAs, with useDefaultCAs.'),
    }),
  },
  'Gathers CA certificates, and keeps a copy of them in many namespaces.',
);

export const bundleDefinition = {
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  metadata: { name: 'bundles.trust.cert-manager.io' },
  spec: {
    group: 'trust.cert-manager.io',
    scope: 'Cluster',
    names: { kind: 'Bundle', listKind: 'BundleList', singular: 'bundle', plural: 'bundles' },
    versions: [
      {
        name: 'v1alpha1',
        served: true,
        storage: true,
        subresources: { status: {} },
        additionalPrinterColumns: [
          column('ConfigMap Target', '.spec.target.configMap.key'),
          column('Secret Target', '.spec.target.secret.key'),
          column('Synced', `${SYNCED}.status`),
          column('Reason', `${SYNCED}.reason`),
          column('Status', `${SYNCED}.message`, { priority: 1 }),
          column('Age', '.metadata.creationTimestamp', { type: 'date' }),
        ],
        schema: { openAPIV3Schema: schema },
      },
    ],
  },
};
