// The `auth-provider` entries of older kubeconfigs.
import type { RequestOptions } from 'node:https';
import { at, parseJson, stringAt } from '../../base/json.ts';
import { messageOf, quote, timestamp } from '../../base/text.ts';
import type { Environment } from './rest-config.ts';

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

export async function authProviderToken(
  provider: Record<string, unknown>,
  now: number,
  env: Environment,
): Promise<string> {
  const name = stringAt(provider, 'name') ?? '';
  if (name === 'oidc') return oidcToken(provider, now);
  // The others can run a command of the kubeconfig's, through a shell, which no allowlist can judge.
  const policy = await (await import('./kuberc.ts')).readPluginPolicy(env);
  if (policy.is !== 'AllowAll')
    throw new Error(
      `the kuberc ${policy.path} limits credential plugins, so the auth-provider ${quote(name)} is not run. Use an exec plugin in its place.`,
    );
  // client-node still knows gcp and azure, which kubectl has dropped.
  const config = new (await import('@kubernetes/client-node/dist/config.js')).KubeConfig();
  // The connection is ours to make, so the provider's cluster needs no address.
  config.loadFromClusterAndUser(
    { name, server: 'https://unused', skipTLSVerify: false },
    { name, authProvider: provider },
  );
  const options: RequestOptions = {};
  await config.applyToHTTPSOptions(options).catch((error: unknown) => {
    // A JSON error quotes the output, which holds the credential.
    const cause = error instanceof SyntaxError ? 'it printed no JSON' : messageOf(error).trim();
    throw new Error(`the auth-provider ${quote(name)} failed: ${cause}`);
  });
  const token = stringAt(options.headers, 'Authorization')?.replace(/^Bearer /, '');
  if (!token) throw new Error(`the auth-provider ${quote(name)} gave no token. Use an exec plugin in its place.`);
  return token;
}
