// The fields of a Certificate, and the rules among them.
import {
  boolean,
  choice,
  conditions,
  duration,
  int32,
  int64,
  list,
  mistyped,
  object,
  secretKey,
  string,
  stringMap,
  strings,
  time,
} from './fields.mjs';

export const USAGES = [
  ...['signing', 'digital signature', 'content commitment', 'key encipherment', 'key agreement', 'data encipherment'],
  ...['cert sign', 'crl sign', 'encipher only', 'decipher only'],
  ...['any', 'server auth', 'client auth', 'code signing', 'email protection', 's/mime', 'timestamping'],
  ...['ipsec end system', 'ipsec tunnel', 'ipsec user', 'ocsp signing', 'microsoft sgc', 'netscape sgc'],
];

const SIGNATURES = [256, 384, 512].flatMap((bits) => [`SHA${bits}WithRSA`, `ECDSAWithSHA${bits}`]);

const keystore = (fields, description) =>
  object(
    {
      'create!': boolean('Whether to write it.'),
      passwordSecretRef: secretKey('The Secret and key that hold its password. Set this or password.'),
      password: string('Its password, which whoever can read this Certificate can see.'),
      ...fields,
    },
    description,
  );

const subtrees = (description) =>
  object(
    {
      dnsDomains: strings('Domains, with everything under them.'),
      ipRanges: strings('Address ranges, such as 10.0.0.0/8.'),
      emailAddresses: strings('Mailboxes, or their domains.'),
      uriDomains: strings('The hosts of URIs.'),
    },
    description,
  );

const names = {
  commonName: string("The subject's CN, of 64 bytes at most. TLS clients ignore it, and go by dnsNames."),
  subject: object(
    {
      organizations: strings('O.'),
      organizationalUnits: strings('OU.'),
      countries: strings('C.'),
      provinces: strings('ST.'),
      localities: strings('L.'),
      streetAddresses: strings('STREET.'),
      postalCodes: strings('POSTALCODE.'),
      serialNumber: string("SERIALNUMBER. This is not the certificate's serial number."),
    },
    "The subject's attributes other than CN.",
  ),
  literalSubject: string('The whole subject in order, such as "CN=web,O=Shop". It replaces commonName and subject.'),
  dnsNames: strings('The host names that the certificate is valid for, such as web.shop.svc.'),
  ipAddresses: strings('The IPv4 and IPv6 addresses that it is valid for.'),
  uris: strings('The URIs that it is valid for, such as a SPIFFE ID.'),
  emailAddresses: strings('The mailboxes that it is valid for.'),
  otherNames: list(
    object({ oid: string('The type of name, as a dotted OID.'), utf8Value: string('The name.') }),
    'Alternative names of other types, such as a user principal name.',
  ),
};

const lifetime = {
  duration: duration('How long the certificate lasts: 1h or more. The largest unit is h. The default is 2160h.'),
  renewBefore: duration('How long before its end it is renewed: 5m or more. The default is a third of its lifetime.'),
  renewBeforePercentage: int32('Like renewBefore, as a percentage of the lifetime. Set only one of the two.'),
  renewal: object(
    {
      policy: choice(['RenewBefore', 'Disabled'], 'With Disabled, the certificate is not renewed when it is due.'),
      windows: list(
        object({
          'cron!': string('When the window opens, in the five fields of cron.', { minLength: 1 }),
          'windowDuration!': duration('How long it stays open, in h, m and s.', { pattern: '^([0-9.]+[hms])+$' }),
          timezone: string('The IANA time zone of cron, such as Europe/Paris.', { minLength: 1 }),
        }),
        'The times at which a renewal may happen.',
      ),
    },
    'Limits when the certificate is renewed.',
  ),
};

const keyAndUse = {
  privateKey: object(
    {
      algorithm: choice(['RSA', 'ECDSA', 'Ed25519'], 'The default is RSA.'),
      size: int64('Bits: 2048 to 8192 for RSA; 256, 384 or 521 for ECDSA. The default is the smallest.'),
      encoding: choice(['PKCS1', 'PKCS8'], 'The format of tls.key. The default is PKCS1.'),
      rotationPolicy: choice(['Always', 'Never'], 'Whether a renewal makes a new key. The default is Always.'),
    },
    'The key to make.',
  ),
  signatureAlgorithm: choice([...SIGNATURES, 'PureEd25519'], 'How to sign. It must fit privateKey.algorithm.'),
  isCA: boolean('Whether the certificate may sign others.'),
  usages: list(choice(USAGES), 'What the key may be used for. The default is digital signature and key encipherment.'),
  encodeUsagesInRequest: boolean('Whether a signing request lists the usages. The default is true.'),
  nameConstraints: object(
    {
      critical: boolean('Whether a client that does not know name constraints must refuse the certificate.'),
      permitted: subtrees('The only names that it may sign for.'),
      excluded: subtrees('Names that it may not sign for, even if they are permitted.'),
    },
    'Limits the names that a CA may sign for.',
  ),
};

const output = {
  secretTemplate: object(
    { labels: stringMap('Labels for the Secret.'), annotations: stringMap('Annotations for the Secret.') },
    'Metadata that is kept on the Secret.',
  ),
  additionalOutputFormats: list(
    object({
      'type!': choice(['DER', 'CombinedPEM'], 'DER adds key.der. CombinedPEM adds tls-combined.pem: key, then chain.'),
    }),
    'Further encodings to put in the Secret.',
  ),
  keystores: object(
    {
      pkcs12: keystore(
        { profile: choice(['LegacyRC2', 'LegacyDES', 'Modern2023', 'Modern2026'], 'The ciphers that protect it.') },
        'Adds keystore.p12 and truststore.p12.',
      ),
      jks: keystore({ alias: string("The name of the key's entry.") }, 'Adds keystore.jks and truststore.jks.'),
    },
    'Keystores to put in the Secret, as Java reads them.',
  ),
  revisionHistoryLimit: int32('How many of its CertificateRequests are kept, where any are made.', { minimum: 1 }),
};

export const issuerRef = object(
  {
    'name!': string("The issuer's name.", { minLength: 1 }),
    kind: string('Issuer, which is the default and is in this namespace; ClusterIssuer; or an external kind.'),
    group: string('The API group of an external issuer. The default is cert-manager.io.'),
  },
  'What signs the certificate.',
);

const spec = object(
  {
    'secretName!': string('The Secret to write, in this namespace.', { minLength: 1 }),
    'issuerRef!': issuerRef,
    ...names,
    ...lifetime,
    ...keyAndUse,
    ...output,
  },
  'The certificate that is wanted. The Ready condition names any field that cainjector cannot fulfil.',
);

const renewalAdvice = object(
  {
    suggestedWindow: object({ 'start!': time(), 'end!': time() }, 'When the server wants the renewal.'),
    explanationURL: string('A page on which the server says why.'),
    lastChecked: time('When the server was last asked.'),
    nextCheck: time('When it is asked again.'),
    lastError: string('Why asking it failed.'),
  },
  "The ACME server's advice on when to renew.",
);

const status = object(
  {
    conditions: conditions('Ready says whether the Secret is right, and Issuing whether it is being replaced.'),
    notBefore: time('When the certificate in the Secret became valid.'),
    notAfter: time('When it expires.'),
    renewalTime: time('When it is due for renewal.'),
    revision: int64('Goes up by one with each certificate that is issued.'),
    lastFailureTime: time('When issuing last failed, unless it has succeeded since.'),
    failedIssuanceAttempts: int64('How many times in a row issuing has failed.'),
    nextPrivateKeySecretName: string('The Secret in which cert-manager keeps the next key while it issues.'),
    acme: object({ ari: renewalAdvice }, 'Written by cert-manager, for an ACME issuer.'),
  },
  'What has been issued.',
);

/** Only a first look, so that a wrong unit gets the rule's message alone. CEL's duration() is Go's own parser. */
const hasUnits = (name) => `self.spec.${name}.matches('^[-+]?([0-9.]+([nuµμm]?s|m|h))+$')`;

const atLeast = (name, least, example) => ({
  fieldPath: `.spec.${name}`,
  rule: `!has(self.spec.${name}) || ${hasUnits(name)} && duration(self.spec.${name}) >= duration('${least}')`,
  message: `${name} must be between ${least} and 2562047h, in the units h, m and s. For ${example}`,
});

const keySizes = (algorithm, test, sizes) => ({
  fieldPath: '.spec.privateKey.size',
  rule:
    '!has(self.spec.privateKey) || !has(self.spec.privateKey.size) || self.spec.privateKey.size <= 0 || ' +
    `(has(self.spec.privateKey.algorithm) ? self.spec.privateKey.algorithm : 'RSA') != '${algorithm}' || ` +
    test('self.spec.privateKey.size'),
  message: `the size of an ${algorithm} key must be ${sizes}. Change size or algorithm`,
});

// cert-manager may run on these CRDs, so a rule refuses only what its webhook refuses too.
const rules = [
  atLeast('duration', '1h', '90 days, write 2160h'),
  atLeast('renewBefore', '5m', '15 days, write 360h'),
  {
    fieldPath: '.spec.renewBefore',
    rule:
      `!has(self.spec.renewBefore) || !${hasUnits('renewBefore')} || has(self.spec.duration) && !${hasUnits('duration')} || ` +
      "duration(self.spec.renewBefore) < duration(has(self.spec.duration) ? self.spec.duration : '2160h')",
    message: 'renewBefore must be shorter than duration, which is 2160h by default',
  },
  {
    fieldPath: '.spec.renewBeforePercentage',
    rule: '!has(self.spec.renewBefore) || !has(self.spec.renewBeforePercentage)',
    message: 'renewBefore and renewBeforePercentage are both set. Remove one',
  },
  {
    fieldPath: '.spec.renewal.windows',
    rule:
      '!has(self.spec.renewal) || !has(self.spec.renewal.windows) || ' +
      "self.spec.renewal.windows.all(w, duration(w.windowDuration) >= duration('0s'))",
    message: 'each windowDuration must be at most 2562047h, in the units h, m and s, such as 2h30m',
  },
  ...['renewBeforePercentage', 'revisionHistoryLimit'].map((name) => ({
    fieldPath: `.spec.${name}`,
    rule: `!has(self.spec.${name}) || !(${mistyped(`self.spec.${name}`)})`,
    message: `${name} must be a whole number, with no decimal point`,
  })),
  keySizes('RSA', (size) => `${size} >= 2048 && ${size} <= 8192`, '2048 to 8192'),
  keySizes('ECDSA', (size) => `${size} in [256, 384, 521]`, '256, 384 or 521'),
  {
    fieldPath: '.spec.issuerRef.kind',
    rule:
      "!has(self.spec.issuerRef.kind) || self.spec.issuerRef.kind in ['', 'Issuer', 'ClusterIssuer'] || " +
      "has(self.spec.issuerRef.group) && !(self.spec.issuerRef.group in ['', 'cert-manager.io'])",
    message: 'kind must be Issuer or ClusterIssuer. For an external issuer, set issuerRef.group too',
  },
];

export const certificate = { spec, status, rules };
