// A Certificate's spec, with cert-manager's rules and defaults. Pure, and light enough for `check`.
import { ALLOW_INJECTION, DISTRUST } from '../base/annotations.ts';
import { DAY, HOUR, MINUTE } from '../base/clock.ts';
import { quote } from '../base/text.ts';
import { isDataKey, isObjectName } from '../kube/names.ts';
import type { Hash, Profile } from '../pki/sign.ts';
import { GROUP, isExternal, type IssuerRef, issuerRefOf } from './certificate.ts';
import { readNameConstraints, readNames } from './certificate-names.ts';
import { invalid, readSpec, type ReadSpec, SpecFields } from './fields.ts';
import { readRenewal, type Renewal } from './renewal.ts';
import { CERT_SIGN, DEFAULT_USAGES, USAGES } from './usages.ts';

export interface KeySpec {
  algorithm: 'RSA' | 'ECDSA' | 'Ed25519';
  /** In bits; 0 for Ed25519. */
  size: number;
}

export const KEYSTORE_FORMATS = ['pkcs12', 'jks'] as const;
export type KeystoreFormat = (typeof KEYSTORE_FORMATS)[number];
type Password = string | { name: string; key: string };

export interface Pkcs12Spec {
  profile: 'LegacyRC2' | 'LegacyDES' | 'Modern2023' | 'Modern2026';
  password: Password;
}

export interface JksSpec {
  alias: string;
  password: Password;
}

/** Durations are milliseconds. */
export interface CertificateSpec {
  secretName: string;
  issuerRef: IssuerRef;
  profile: Profile;
  /** `encodeUsagesInRequest: false`. */
  csrWithoutUsages?: boolean;
  duration: number;
  renewBefore?: number;
  renewBeforePercentage?: number;
  renewal?: Renewal;
  key: KeySpec;
  keyEncoding: 'PKCS1' | 'PKCS8';
  /** `rotationPolicy: Never`. */
  reuseKey: boolean;
  secretTemplate: { labels: Record<string, string>; annotations: Record<string, string> };
  outputFormats: ('DER' | 'CombinedPEM')[];
  pkcs12?: Pkcs12Spec;
  jks?: JksSpec;
}

export type RenewalPolicy = Pick<CertificateSpec, 'renewBefore' | 'renewBeforePercentage' | 'renewal'>;

/** The keys of its Secret that a spec can ask for. */
export const OPTIONAL_FILES = [
  ...['key.der', 'tls-combined.pem'],
  ...['keystore.p12', 'truststore.p12', 'keystore.jks', 'truststore.jks'],
];
export const MAX_PASSWORD = 1024;
const MAX_ALIAS = 1024;
const MIN_RENEW_BEFORE = 5 * MINUTE;

const SIGNATURES: Record<KeySpec['algorithm'], Record<string, Hash | undefined>> = {
  RSA: { SHA256WithRSA: 'sha256', SHA384WithRSA: 'sha384', SHA512WithRSA: 'sha512' },
  ECDSA: { ECDSAWithSHA256: 'sha256', ECDSAWithSHA384: 'sha384', ECDSAWithSHA512: 'sha512' },
  Ed25519: { PureEd25519: undefined },
};

const CERTIFICATE_FIELDS = [
  ...['secretName', 'issuerRef', 'commonName', 'subject', 'dnsNames', 'ipAddresses', 'uris', 'emailAddresses'],
  ...['duration', 'renewBefore', 'renewBeforePercentage', 'privateKey', 'signatureAlgorithm', 'isCA', 'usages'],
  ...['secretTemplate', 'additionalOutputFormats', 'keystores', 'revisionHistoryLimit', 'encodeUsagesInRequest'],
  ...['literalSubject', 'otherNames', 'nameConstraints', 'renewal'],
];

const LABEL_VALUE = /^(?:[A-Za-z0-9](?:[-\w.]{0,61}[A-Za-z0-9])?)?$/;

/** The key of a label or an annotation. */
function isQualifiedName(key: string): boolean {
  const slash = key.indexOf('/');
  const name = key.slice(slash + 1);
  return name !== '' && LABEL_VALUE.test(name) && (slash === -1 || isObjectName(key.slice(0, slash)));
}

function readProfile(spec: SpecFields, { algorithm }: KeySpec): Profile {
  const names = readNames(spec);
  const isCa = spec.boolean('isCA');
  const asked = spec.strings('usages', `one of ${[...USAGES.keys()].join(', ')}`, (text) => USAGES.get(text));
  const usages = [...new Set([...(asked.length > 0 ? asked : DEFAULT_USAGES), ...(isCa ? [CERT_SIGN] : [])])];
  const signature = spec.oneOf('signatureAlgorithm', Object.keys(SIGNATURES[algorithm]));
  return {
    ...names,
    isCa,
    nameConstraints: readNameConstraints(spec),
    keyUsages: usages.filter((usage) => typeof usage === 'number').sort(),
    extendedKeyUsages: usages.filter((usage) => typeof usage === 'string'),
    hash: signature === undefined ? undefined : SIGNATURES[algorithm][signature],
  };
}

function readKey(fields: SpecFields): KeySpec {
  const algorithm = fields.oneOf('algorithm', ['RSA', 'ECDSA', 'Ed25519']) ?? 'RSA';
  const size = fields.integer('size') || (algorithm === 'RSA' ? 2048 : 256);
  if (algorithm === 'Ed25519') return { algorithm, size: 0 };
  // OpenSSL rounds an odd size down, and the key would then never match its spec.
  if (algorithm === 'RSA' && (size < 2048 || size > 8192 || size % 8 !== 0))
    invalid(`spec.privateKey.size is ${size}. For RSA it must be a multiple of 8 from 2048 to 8192.`);
  if (algorithm === 'ECDSA' && ![256, 384, 521].includes(size))
    invalid(`spec.privateKey.size is ${size}. For ECDSA it must be 256, 384 or 521.`);
  return { algorithm, size };
}

function readLifetime(spec: SpecFields): RenewalPolicy & { duration: number } {
  const duration = spec.duration('duration', HOUR, '1h') ?? 90 * DAY;
  const renewBefore = spec.duration('renewBefore', MIN_RENEW_BEFORE, '5m');
  const percentage = spec.integer('renewBeforePercentage');
  if (renewBefore !== undefined && percentage !== undefined)
    invalid('spec.renewBefore and spec.renewBeforePercentage are both set. Remove one.');
  if (renewBefore !== undefined && renewBefore >= duration)
    invalid('spec.renewBefore must be shorter than spec.duration, which is 2160h unless it is set.');
  if (percentage !== undefined && (percentage < 1 || percentage > 99))
    invalid(`spec.renewBeforePercentage is ${percentage}. It must be from 1 to 99.`);
  return { duration, renewBefore, renewBeforePercentage: percentage, renewal: readRenewal(spec) };
}

function readSecretTemplate(spec: SpecFields): CertificateSpec['secretTemplate'] {
  const fields = spec.object('secretTemplate').only(['labels', 'annotations']);
  const [labels, annotations] = [fields.stringMap('labels'), fields.stringMap('annotations')];
  for (const [key, value] of Object.entries(labels)) {
    if (!isQualifiedName(key) || !LABEL_VALUE.test(value))
      invalid(`${fields.path}.labels has ${quote(key)}: ${quote(value)}, which is not a valid label. Correct it.`);
  }
  for (const key of Object.keys(annotations)) {
    const field = `${fields.path}.annotations has ${quote(key)}`;
    if (!isQualifiedName(key.toLowerCase())) invalid(`${field}, which is not a valid key. Correct it.`);
    if (/^(cert-manager\.io|cainjector)\//.test(key) && key !== ALLOW_INJECTION && key !== DISTRUST)
      invalid(`${field}, which is the controller's to write. Remove it.`);
  }
  return { labels, annotations };
}

function readPassword(fields: SpecFields, spec: SpecFields): Password {
  const reference = fields.object('passwordSecretRef').only(['name', 'key']);
  const password = fields.string('password');
  if (reference.has('name') === (password !== undefined))
    invalid(`${fields.path} needs either password or passwordSecretRef, and not both.`);
  if (Buffer.byteLength(password ?? '') > MAX_PASSWORD)
    invalid(`${fields.path}.password is longer than ${MAX_PASSWORD} bytes. Shorten it.`);
  if (password !== undefined) return password;
  const key = reference.required('key');
  if (!isDataKey(key)) invalid(`${reference.path}.key is ${quote(key)}, which no Secret can have. Correct it.`);
  const name = reference.secretName('name');
  if (name === spec.string('secretName') && [...OPTIONAL_FILES, 'tls.crt', 'tls.key', 'ca.crt'].includes(key))
    invalid(
      `${reference.path} names ${quote(key)} of the Certificate's own Secret, which is rewritten. Use another key.`,
    );
  return { name, key };
}

function readKeystores(spec: SpecFields): Pick<CertificateSpec, KeystoreFormat> {
  const keystores = spec.object('keystores').only(KEYSTORE_FORMATS);
  const pkcs12 = keystores.object('pkcs12').only(['create', 'profile', 'password', 'passwordSecretRef']);
  const jks = keystores.object('jks').only(['create', 'alias', 'password', 'passwordSecretRef']);
  const wanted: Pick<CertificateSpec, KeystoreFormat> = {};
  if (pkcs12.boolean('create')) {
    const profile = pkcs12.oneOf('profile', ['LegacyRC2', 'LegacyDES', 'Modern2023', 'Modern2026']) ?? 'LegacyRC2';
    wanted.pkcs12 = { profile, password: readPassword(pkcs12, spec) };
  }
  if (jks.boolean('create')) {
    const alias = jks.string('alias') ?? 'certificate';
    if (Buffer.byteLength(alias) > MAX_ALIAS)
      invalid(`${jks.path}.alias is longer than ${MAX_ALIAS} bytes. Shorten it.`);
    wanted.jks = { alias, password: readPassword(jks, spec) };
  }
  return wanted;
}

export function checkIssuerGroup(issuerRef: SpecFields): void {
  const group = issuerRef.string('group');
  if (group && !isObjectName(group))
    invalid(`spec.issuerRef.group is ${quote(group)}. It must be an API group, such as ${GROUP}, with no version.`);
}

export function readCertificateSpec(value: unknown): ReadSpec<CertificateSpec> {
  return readSpec(value, (spec) => {
    spec.only(CERTIFICATE_FIELDS);
    const issuerRef = spec.object('issuerRef').only(['name', 'kind', 'group']);
    issuerRef.required('name');
    checkIssuerGroup(issuerRef);
    if (isExternal(issuerRefOf(value))) issuerRef.string('kind');
    else issuerRef.oneOf('kind', ['Issuer', 'ClusterIssuer']);
    if ((spec.integer('revisionHistoryLimit') ?? 1) < 1) invalid('spec.revisionHistoryLimit must be at least 1.');
    const privateKey = spec.object('privateKey').only(['algorithm', 'size', 'encoding', 'rotationPolicy']);
    const key = readKey(privateKey);
    return {
      secretName: spec.secretName('secretName'),
      issuerRef: issuerRefOf(value),
      profile: readProfile(spec, key),
      ...(spec.has('encodeUsagesInRequest') && !spec.boolean('encodeUsagesInRequest') && { csrWithoutUsages: true }),
      ...readLifetime(spec),
      key,
      keyEncoding: privateKey.oneOf('encoding', ['PKCS1', 'PKCS8']) ?? 'PKCS1',
      reuseKey: privateKey.oneOf('rotationPolicy', ['Always', 'Never']) === 'Never',
      secretTemplate: readSecretTemplate(spec),
      outputFormats: spec
        .objects('additionalOutputFormats')
        .map(
          (item) => item.only(['type']).oneOf('type', ['DER', 'CombinedPEM']) ?? invalid(`${item.path} has no type.`),
        ),
      ...readKeystores(spec),
    };
  });
}
