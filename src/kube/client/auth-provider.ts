// The `auth-provider` entries of older kubeconfigs.
import { at, parseJson, stringAt } from '../../base/json.ts';
import { quote, timestamp } from '../../base/text.ts';

/**
 * An expired token is not refreshed here. Many issuers accept a refresh token only once, so using it without saving the
 * new one in the kubeconfig would sign the user out of kubectl.
 */
function oidcToken(provider: Record<string, unknown>, now: number): string {
  const token = stringAt(provider, 'config', 'id-token');
  const expiry = at(parseJson(Buffer.from(token?.split('.')[1] ?? '', 'base64url').toString()), 'exp');
  const expiresAt = typeof expiry === 'number' ? expiry * 1000 : Infinity;
  if (token && expiresAt > now) return token;
  const state = token ? `expired at ${timestamp(Math.max(0, expiresAt))}` : 'is missing';
  const fix = stringAt(provider, 'config', 'refresh-token')
    ? 'Run "kubectl auth whoami", which refreshes and saves it, and then run this again'
    : 'It has no refresh-token, so sign in again';
  throw new Error(`the OIDC id-token in the kubeconfig ${state}. ${fix}.`);
}

/** kubectl knows no other provider than oidc any more. */
export function authProviderToken(provider: Record<string, unknown>, now: number): string {
  const name = stringAt(provider, 'name') ?? '';
  if (name === 'oidc') return oidcToken(provider, now);
  throw new Error(
    `the auth-provider ${quote(name)} is not supported. Use an exec plugin in its place, such as ` +
      'gke-gcloud-auth-plugin for GKE, or kubelogin for AKS.',
  );
}
