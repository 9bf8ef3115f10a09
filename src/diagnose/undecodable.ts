// Could cert-manager's Go types decode this object? If not, every list of its kind fails for whoever uses those types.
import { parseDuration } from '../base/duration.ts';
import { isRecord } from '../base/json.ts';
import { quote } from '../base/text.ts';

/** A list is written as its one item, and a map has the key `*`. */
type Shape = 'string' | 'boolean' | 'integer' | 'duration' | Shape[] | { [field: string]: Shape };

function all(shape: Shape, fields: string): Record<string, Shape> {
  return Object.fromEntries(fields.split(' ').map((field) => [field, shape]));
}

const KEYSTORE = {
  create: 'boolean',
  password: 'string',
  passwordSecretRef: all('string', 'name key'),
} satisfies Shape;
const SUBTREES = all(['string'], 'dnsDomains ipRanges emailAddresses uriDomains');

export const CERTIFICATE_SHAPE: Shape = {
  ...all('string', 'secretName commonName literalSubject signatureAlgorithm'),
  ...all(['string'], 'dnsNames ipAddresses uris emailAddresses usages'),
  ...all('duration', 'duration renewBefore'),
  ...all('integer', 'renewBeforePercentage revisionHistoryLimit'),
  ...all('boolean', 'isCA encodeUsagesInRequest'),
  issuerRef: all('string', 'name kind group'),
  subject: {
    ...all(['string'], 'organizations organizationalUnits countries provinces localities streetAddresses postalCodes'),
    serialNumber: 'string',
  },
  otherNames: [all('string', 'oid utf8Value')],
  renewal: { policy: 'string', windows: [{ ...all('string', 'cron timezone'), windowDuration: 'duration' }] },
  privateKey: { ...all('string', 'algorithm encoding rotationPolicy'), size: 'integer' },
  nameConstraints: { critical: 'boolean', permitted: SUBTREES, excluded: SUBTREES },
  secretTemplate: all({ '*': 'string' }, 'labels annotations'),
  additionalOutputFormats: [{ type: 'string' }],
  keystores: { pkcs12: { ...KEYSTORE, profile: 'string' }, jks: { ...KEYSTORE, alias: 'string' } },
};

/** The types that need cert-manager are not looked into. */
export const ISSUER_SHAPE: Shape = {
  ...all({}, 'acme vault venafi'),
  selfSigned: { crlDistributionPoints: ['string'] },
  ca: { secretName: 'string', ...all(['string'], 'crlDistributionPoints ocspServers issuingCertificateURLs') },
};

const SCALARS = {
  string: { must: 'a string, in quotes', is: (value: unknown) => typeof value === 'string' },
  boolean: { must: 'true or false, without quotes', is: (value: unknown) => typeof value === 'boolean' },
  integer: { must: 'a whole number, without quotes', is: Number.isSafeInteger },
  duration: {
    must: 'a duration in h, m and s, such as 2160h for 90 days',
    is: (value: unknown) =>
      typeof value === 'string' && !value.includes('d') && parseDuration(value.replace(/^-/, '')) !== undefined,
  },
};

/** The first field that Go could not decode, and what it must be. */
export function whyUndecodable(value: unknown, shape: Shape, path = 'spec'): string | undefined {
  if (value === null || value === undefined) return undefined;
  if (typeof shape === 'string') return SCALARS[shape].is(value) ? undefined : `${path} must be ${SCALARS[shape].must}`;
  if (Array.isArray(shape)) {
    if (!Array.isArray(value)) return `${path} must be a list`;
    return value.map((item, index) => whyUndecodable(item, shape[0] ?? {}, `${path}[${index}]`)).find(Boolean);
  }
  if (!isRecord(value)) return `${path} must be an object`;
  const known = Object.entries(shape).map(([field, each]) =>
    field === '*'
      ? Object.entries(value).map(([key, item]) => whyUndecodable(item, each, `${path}[${quote(key)}]`))
      : whyUndecodable(value[field], each, `${path}.${field}`),
  );
  return known.flat().find(Boolean);
}
