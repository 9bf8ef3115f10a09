// The fields of an Issuer, and the rules among them. A ClusterIssuer has the same.
import { solver } from './acme-solver.mjs';
import {
  boolean,
  bytes,
  choice,
  conditions,
  each,
  list,
  mistyped,
  object,
  secretKey,
  serviceAccount,
  string,
  strings,
} from './fields.mjs';

const crlDistributionPoints = strings('The URLs of revocation lists, to name in each certificate.');
const caBundle = bytes("The CAs that the server's certificate is verified with: PEM, in base64.");
const caBundleSecretRef = secretKey('Like caBundle, from a Secret.');
const credentialsRef = object({ 'name!': string() }, 'The Secret to log in with.');

const selfSigned = object({ crlDistributionPoints }, 'Each certificate is signed with its own key.');

const ca = object(
  {
    'secretName!': string("The Secret with the CA's tls.crt and tls.key."),
    crlDistributionPoints,
    ocspServers: strings('The URLs of OCSP responders, to name in each certificate.'),
    issuingCertificateURLs: strings("The URLs of the CA's certificate, to name in each certificate."),
  },
  'Certificates are signed by the CA in a Secret.',
);

const vault = object(
  {
    'server!': string("Vault's URL."),
    'path!': string('The path that signs, such as pki/sign/web.'),
    namespace: string('The Vault namespace.'),
    serverName: string("The name to expect in Vault's certificate, if it is not the URL's host."),
    caBundle,
    caBundleSecretRef,
    clientCertSecretRef: secretKey('A client certificate, for a Vault that requires mutual TLS.'),
    clientKeySecretRef: secretKey('The key of that client certificate.'),
    'auth!': object(
      {
        tokenSecretRef: secretKey('With a token from a Secret.'),
        appRole: object({ ...each(string, 'path! roleId!'), 'secretRef!': secretKey() }, 'With an AppRole.'),
        kubernetes: object(
          { ...each(string, 'role! mountPath'), secretRef: secretKey(), serviceAccountRef: serviceAccount() },
          "With a ServiceAccount's token.",
        ),
        clientCertificate: object(each(string, 'name mountPath secretName'), 'With a client certificate.'),
        aws: object(
          {
            ...each(string, 'role! mountPath region iamRoleArn vaultHeaderValue'),
            serviceAccountRef: serviceAccount(),
          },
          'With an AWS IAM identity.',
        ),
      },
      'How to log in.',
    ),
  },
  "Certificates are signed by Vault's PKI engine.",
);

const acme = object(
  {
    'server!': string("The URL of the ACME server's directory."),
    'privateKeySecretRef!': secretKey("Where the account's key is kept."),
    disableAccountKeyGeneration: boolean('Whether that key must exist already.'),
    email: string("The account's contact address."),
    externalAccountBinding: object(
      { 'keyID!': string(), 'keySecretRef!': secretKey(), keyAlgorithm: choice(['HS256', 'HS384', 'HS512']) },
      'Ties the account to one that you already have with the CA.',
    ),
    caBundle,
    skipTLSVerify: boolean('Whether to accept any certificate from the server. That is unsafe: use caBundle.'),
    preferredChain: string("Picks one of the server's chains by its root's common name.", { maxLength: 64 }),
    profile: string("Which of the server's certificate profiles to order."),
    enableDurationFeature: boolean("Whether to ask the server for each Certificate's duration."),
    // The API server accepts a rule over a list only if it can bound the rule's cost.
    solvers: list(solver, 'The ways to prove control of a name, over HTTP or DNS.', { maxItems: 50_000 }),
  },
  "Certificates are ordered from an ACME server, such as Let's Encrypt. This needs cert-manager.",
);

const venafi = object(
  {
    'zone!': string('The policy zone that requests go to.'),
    tpp: object(
      { 'url!': string(), 'credentialsRef!': credentialsRef, caBundle, caBundleSecretRef },
      'A server that you host.',
    ),
    cloud: object({ url: string(), 'apiTokenSecretRef!': secretKey() }, 'The hosted service.'),
    ngts: object(
      { ...each(string, 'tsgID! url tokenEndpoint'), 'credentialsRef!': credentialsRef },
      "Palo Alto Networks' hosted service.",
    ),
  },
  'Certificates are signed by Venafi. This needs cert-manager.',
);

const spec = object(
  { selfSigned, ca, vault, acme, venafi },
  'How to sign: set one type. The Ready condition names any field that cainjector cannot fulfil.',
);

const status = object(
  {
    conditions: conditions('Ready says whether it can sign.'),
    acme: object(
      each(string, 'uri lastRegisteredEmail lastPrivateKeyHash'),
      'The ACME account, as cert-manager registered it.',
    ),
  },
  'Whether the issuer works.',
);

const exactlyOne = (parent, names) => `[${names.map((name) => `has(${parent}.${name})`).join(', ')}].exists_one(x, x)`;

// cert-manager may run on these CRDs, so a rule refuses only what its webhook refuses too.
const rules = [
  {
    fieldPath: '.spec',
    rule: exactlyOne('self.spec', Object.keys(spec.properties)),
    message: 'an issuer has one type. Set exactly one of selfSigned, ca, vault, acme and venafi',
  },
  {
    fieldPath: '.spec.venafi',
    rule: `!has(self.spec.venafi) || ${exactlyOne('self.spec.venafi', ['tpp', 'cloud', 'ngts'])}`,
    message: 'a Venafi issuer has one server. Set just one of tpp, cloud and ngts',
  },
  {
    fieldPath: '.spec.acme.solvers',
    rule:
      '!has(self.spec.acme) || !has(self.spec.acme.solvers) || self.spec.acme.solvers.all(s, ' +
      '!has(s.waitInsteadOfSelfCheck) || duration(s.waitInsteadOfSelfCheck) == duration(s.waitInsteadOfSelfCheck))',
    message: 'each waitInsteadOfSelfCheck must be at most 2562047h, in the units h, m and s, such as 90s',
  },
  {
    fieldPath: '.spec.acme',
    rule: `!has(self.spec.acme) || !(${mistyped('self.spec.acme')})`,
    message: 'each number in a solver must be a whole number, with no decimal point',
  },
];

export const issuer = { spec, status, rules };
