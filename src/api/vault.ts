// The `vault` section of an issuer's spec. `check` reads it too, so nothing here dials or reads a Secret.
import { quote } from '../base/text.ts';
import { isObjectName } from '../kube/names.ts';
import { invalid, type SpecFields, unsupported } from './fields.ts';

/** One key of a Secret, and the field that names it. */
export interface SecretKey {
  name: string;
  key: string;
  field: string;
}

export interface KeyPairRef {
  cert: SecretKey;
  key: SecretKey;
}

/** Each `path` is that of the login, ready for a URL. */
export type VaultAuth =
  | { is: 'token'; secret: SecretKey }
  | { is: 'appRole'; path: string; roleId: string; secret: SecretKey }
  | { is: 'kubernetesSecret'; path: string; role: string; secret: SecretKey }
  | { is: 'serviceAccount'; path: string; role: string; name: string; audiences: string[] }
  | { is: 'clientCertificate'; path: string; name: string; pair?: KeyPairRef };

export interface VaultSpec {
  /** As written, since it is also an audience. */
  server: string;
  /** Ready for a URL. */
  path: string;
  namespace?: string;
  serverName?: string;
  /** PEM. */
  caBundle?: string;
  caBundleSecret?: SecretKey;
  clientPair?: KeyPairRef;
  auth: VaultAuth;
}

const METHODS = ['tokenSecretRef', 'appRole', 'kubernetes', 'clientCertificate', 'aws'];

function secretKey(parent: SpecFields, name: string, defaultKey?: string): SecretKey {
  const ref = parent.object(name).only(['name', 'key']);
  return { name: ref.secretName('name'), key: ref.string('key') ?? defaultKey ?? ref.missing('key'), field: ref.path };
}

/** Go's clients write an unset reference as `{name: ""}`. */
function hasRef(parent: SpecFields, name: string): boolean {
  return parent.object(name).has('name');
}

function readPath(fields: SpecFields, name: string, fallback?: string): string {
  const text = fields.string(name) ?? fallback ?? fields.missing(name);
  const segments = text.split('/').filter((segment) => segment !== '' && segment !== '.');
  if (segments.length === 0 || segments.includes('..'))
    invalid(`${fields.path}.${name} is ${quote(text)}. It must be a path in Vault, without "..".`);
  return segments.map((segment) => `/${encodeURIComponent(segment)}`).join('');
}

/** The message does not quote it, since it may have a password. */
function readServer(fields: SpecFields): string {
  const server = fields.required('server');
  const url = URL.canParse(server) ? new URL(server) : undefined;
  if (url && /^https?:$/.test(url.protocol) && !(url.username || url.password || url.search || url.hash)) return server;
  return invalid(`${fields.path}.server must be a URL such as https://vault.example.com:8200, with no user or query.`);
}

function readAscii(fields: SpecFields, name: string): string | undefined {
  const text = fields.string(name);
  if (text === undefined || /^[!-~]{1,253}$/.test(text)) return text;
  return invalid(`${fields.path}.${name} is ${quote(text)}. It must be a name in ASCII, without spaces.`);
}

function readKubernetes(fields: SpecFields): VaultAuth {
  fields.only(['role', 'mountPath', 'secretRef', 'serviceAccountRef']);
  const common = {
    path: `${readPath(fields, 'mountPath', '/v1/auth/kubernetes')}/login`,
    role: fields.required('role'),
  };
  if (hasRef(fields, 'secretRef') === fields.has('serviceAccountRef'))
    invalid(`${fields.path} must have exactly one of serviceAccountRef and secretRef.`);
  if (hasRef(fields, 'secretRef'))
    return { is: 'kubernetesSecret', ...common, secret: secretKey(fields, 'secretRef', 'token') };
  const account = fields.object('serviceAccountRef').only(['name', 'audiences']);
  const name = account.required('name');
  if (!isObjectName(name)) invalid(`${account.path}.name is ${quote(name)}. It must be a ServiceAccount's name.`);
  return { is: 'serviceAccount', ...common, name, audiences: account.strings('audiences', 'a string', String) };
}

function readClientCertificate(fields: SpecFields, hasClientPair: boolean): VaultAuth {
  fields.only(['name', 'mountPath', 'secretName']);
  const secret = (key: string): SecretKey => ({
    name: fields.secretName('secretName'),
    key,
    field: `${fields.path}.secretName`,
  });
  return {
    is: 'clientCertificate',
    path: `${readPath(fields, 'mountPath', '/v1/auth/cert')}/login`,
    name: fields.string('name') ?? '',
    pair: hasClientPair && !fields.has('secretName') ? undefined : { cert: secret('tls.crt'), key: secret('tls.key') },
  };
}

function readAuth(auth: SpecFields, hasClientPair: boolean): VaultAuth {
  auth.only(METHODS);
  const [method, another] = METHODS.filter((name) => auth.has(name));
  if (!method || another)
    invalid(`${auth.path} must have exactly one of tokenSecretRef, appRole, kubernetes and clientCertificate.`);
  if (method === 'aws') unsupported("Vault's AWS login");
  if (method === 'tokenSecretRef') return { is: 'token', secret: secretKey(auth, method, 'token') };
  const fields = auth.object(method);
  if (method === 'kubernetes') return readKubernetes(fields);
  if (method === 'clientCertificate') return readClientCertificate(fields, hasClientPair);
  fields.only(['path', 'roleId', 'secretRef']);
  return {
    is: 'appRole',
    path: `/v1/auth${readPath(fields, 'path', 'approle')}/login`,
    roleId: fields.required('roleId').trim(),
    secret: secretKey(fields, 'secretRef'),
  };
}

function readCaBundle(fields: SpecFields): string | undefined {
  const encoded = fields.string('caBundle');
  if (encoded === undefined) return undefined;
  if (fields.has('caBundleSecretRef')) invalid(`${fields.path} has both caBundle and caBundleSecretRef. Remove one.`);
  const pem = Buffer.from(encoded, 'base64').toString();
  if (pem.includes('-----BEGIN CERTIFICATE-----')) return pem;
  return invalid(`${fields.path}.caBundle has no certificate. It must be PEM, encoded in base64 once.`);
}

export function readVaultSpec(fields: SpecFields): VaultSpec {
  const refs = ['caBundleSecretRef', 'clientCertSecretRef', 'clientKeySecretRef'];
  fields.only(['server', 'path', 'namespace', 'serverName', 'caBundle', 'auth', ...refs]);
  const clientPair =
    fields.has('clientCertSecretRef') || fields.has('clientKeySecretRef')
      ? {
          cert: secretKey(fields, 'clientCertSecretRef', 'tls.crt'),
          key: secretKey(fields, 'clientKeySecretRef', 'tls.key'),
        }
      : undefined;
  return {
    server: readServer(fields),
    path: `/v1${readPath(fields, 'path')}`,
    namespace: readAscii(fields, 'namespace'),
    serverName: readAscii(fields, 'serverName'),
    caBundle: readCaBundle(fields),
    caBundleSecret: fields.has('caBundleSecretRef') ? secretKey(fields, 'caBundleSecretRef', 'ca.crt') : undefined,
    clientPair,
    auth: readAuth(fields.object('auth'), clientPair !== undefined),
  };
}
