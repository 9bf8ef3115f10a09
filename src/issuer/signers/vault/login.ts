// Gets a Vault token, in each of the ways that an issuer can name.
import type { VaultAuth, VaultSpec } from '../../../api/vault.ts';
import { SECOND } from '../../../base/clock.ts';
import { at, stringAt } from '../../../base/json.ts';
import { messageOf } from '../../../base/text.ts';
import { hasStatus } from '../../../kube/errors.ts';
import { keyOf } from '../../../kube/names.ts';
import { pathOf } from '../../../kube/resource.ts';
import type { SignerAccess } from '../signer.ts';
import { callVault, notVault, type VaultEndpoint, VaultError } from './http.ts';

export interface VaultToken {
  text: string;
  /** On the monotonic clock. */
  usableUntil: number;
}

export type LoginAccess = Pick<SignerAccess, 'client' | 'issuer' | 'namespace'>;

const SERVICE_ACCOUNTS = { group: '', version: 'v1', plural: 'serviceaccounts' };
/** The shortest that Kubernetes grants. */
const JWT_SECONDS = 600;

/** The audiences are cert-manager's. The one that names the issuer lets a Vault role refuse every other issuer. */
async function mintJwt(
  server: string,
  { name, audiences }: VaultAuth & { is: 'serviceAccount' },
  { client, issuer, namespace }: LoginAccess,
  signal: AbortSignal,
): Promise<string> {
  const spec = { audiences: [...audiences, `vault://${keyOf(issuer)}`, server], expirationSeconds: JWT_SECONDS };
  const body = { apiVersion: 'authentication.k8s.io/v1', kind: 'TokenRequest', spec };
  const path = pathOf({ resource: SERVICE_ACCOUNTS, namespace, name, subresource: 'token' });
  try {
    return stringAt(await client.json({ method: 'POST', path, body, signal }), 'status', 'token') ?? '';
  } catch (error) {
    const account = `ServiceAccount ${keyOf({ namespace, name })}`;
    if (hasStatus(error, 404)) throw new VaultError(`${account} does not exist. Create it.`);
    if (!hasStatus(error, 403)) throw new VaultError(`No token can be had for ${account}: ${messageOf(error)}.`);
    throw new VaultError(
      `The controller may not ask for a token of ${account}. Make a Role there with "kubectl create role vault-login ` +
        `-n ${namespace} --verb=create --resource=serviceaccounts/token --resource-name=${name}", and bind it to the ` +
        "controller's ServiceAccount.",
    );
  }
}

/** `stored` is what the login's Secret holds. */
export async function logIn(
  endpoint: VaultEndpoint,
  { auth, server, namespace }: VaultSpec,
  stored: string,
  access: LoginAccess,
): Promise<VaultToken> {
  if (auth.is === 'token') return { text: stored, usableUntil: Infinity };
  const secret = auth.is === 'serviceAccount' ? await mintJwt(server, auth, access, endpoint.signal) : stored;
  let body: Record<string, string>;
  if (auth.is === 'clientCertificate') body = { name: auth.name };
  else body = auth.is === 'appRole' ? { role_id: auth.roleId, secret_id: secret } : { role: auth.role, jwt: secret };
  const startedAt = endpoint.clock.monotonic();
  const granted = at(await callVault(endpoint, { path: auth.path, namespace, body, secret }), 'auth');
  const text = stringAt(granted, 'client_token') ?? '';
  if (!/^[!-~]+$/.test(text)) throw notVault(endpoint, `${auth.path} gives no token`);
  // A token with a limited number of uses serves one call. One with no lease never expires.
  const lease = Number(at(granted, 'num_uses')) > 0 ? 0 : Number(at(granted, 'lease_duration')) * SECOND || Infinity;
  return { text, usableUntil: startedAt + lease / 2 };
}
