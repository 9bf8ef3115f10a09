// What a `vault` issuer's Secrets hold, and the TLS settings that come of it.
import { createSecureContext, type SecureContext } from 'node:tls';
import { IssuanceError } from '../../../api/problem.ts';
import type { KeyPairRef, SecretKey, VaultSpec } from '../../../api/vault.ts';
import { quote } from '../../../base/text.ts';
import { proxyFromEnvironment } from '../../../kube/client/proxy.ts';
import type { Environment } from '../../../kube/client/rest-config.ts';
import { systemRoots } from '../../../kube/client/system-roots.ts';
import { keyOf } from '../../../kube/names.ts';
import { toBundle } from '../../../pki/certificate.ts';
import { readField } from '../../../pki/field.ts';
import type { SignerAccess } from '../signer.ts';
import { type VaultEndpoint, VaultError } from './http.ts';

type PemPair = Record<keyof KeyPairRef, string>;

export interface VaultCredentials {
  ca?: string;
  clientPair?: PemPair;
  /** The token, secret ID or JWT of the login, or its certificate. */
  secret?: string;
  loginPair?: PemPair;
}

/** The Secrets come from the cache, so this asks no server. */
export async function readCredentials(spec: VaultSpec, access: SignerAccess): Promise<VaultCredentials> {
  const refuse = ({ name, field }: SecretKey, fact: string, wait?: SignerAccess['whileArriving']): never => {
    const secret = keyOf({ namespace: access.namespace, name });
    throw new IssuanceError('VaultError', `Secret ${secret}, which ${field} names, ${fact}`, wait);
  };
  const read = async (ref: SecretKey): Promise<string> => {
    const contents = await access.readSecret(ref.name);
    const where = access.isClusterIssuer ? ' The namespace is that of --cluster-resource-namespace.' : '';
    if (!contents) return refuse(ref, `does not exist. Create it.${where}`, access.whileArriving);
    const text = Object.hasOwn(contents.files, ref.key) && contents.files[ref.key]?.toString().trim();
    return text || refuse(ref, `has nothing under the key ${quote(ref.key)}. Add it.`, access.whileArriving);
  };
  const readPair = async (pair: KeyPairRef | undefined): Promise<PemPair | undefined> =>
    pair && { cert: await read(pair.cert), key: await read(pair.key) };

  const { auth, caBundleSecret } = spec;
  const secret = 'secret' in auth ? await read(auth.secret) : undefined;
  if (auth.is === 'token' && !/^[!-~]+$/.test(secret ?? ''))
    refuse(auth.secret, `has no token under the key ${quote(auth.secret.key)}. A token is one word in ASCII.`);
  return {
    ca: caBundleSecret ? await read(caBundleSecret) : spec.caBundle,
    clientPair: await readPair(spec.clientPair),
    secret,
    loginPair: await readPair(auth.is === 'clientCertificate' ? auth.pair : undefined),
  };
}

/** The system's roots take megabytes once they are parsed, so issuers share them. */
let system: Promise<SecureContext> | undefined;

function trustingSystem(env: Environment): Promise<SecureContext> {
  return (system ??= systemRoots(env).then((ca) => createSecureContext({ ca })));
}

async function contextFor(
  pem: string | undefined,
  pair: PemPair | undefined,
  env: Environment,
): Promise<SecureContext> {
  if (pem === undefined && !pair) return trustingSystem(env);
  const ca = pem === undefined ? await systemRoots(env) : toBundle(readField(Buffer.from(pem)).certificates);
  if (ca.length === 0) throw new VaultError("The issuer's CA bundle has no certificate. Put Vault's CA there, in PEM.");
  try {
    // Go trusts any certificate in the bundle, not only a root.
    return createSecureContext({ ca, ...pair, allowPartialTrustChain: true });
  } catch {
    throw new VaultError("The issuer's client certificate and key are not a pair. Give both in PEM, unencrypted.");
  }
}

/** How to reach Vault for the login, and for all else. */
export async function endpointsFor(
  spec: VaultSpec,
  { ca, clientPair, loginPair }: VaultCredentials,
  { env, ...rest }: Pick<VaultEndpoint, 'clock' | 'signal'> & { env: Environment },
): Promise<{ usual: VaultEndpoint; login: VaultEndpoint }> {
  const server = new URL(spec.server);
  const proxyUrl = proxyFromEnvironment(server, env);
  if (proxyUrl && !URL.canParse(proxyUrl))
    throw new VaultError("The controller's HTTPS_PROXY or HTTP_PROXY is not a URL. Correct it.");
  const proxy = proxyUrl ? { url: new URL(proxyUrl), tls: await trustingSystem(env) } : undefined;
  const tls = await contextFor(ca, clientPair ?? loginPair, env);
  const usual = { ...rest, server, serverName: spec.serverName, proxy, tls };
  return { usual, login: clientPair && loginPair ? { ...usual, tls: await contextFor(ca, loginPair, env) } : usual };
}
