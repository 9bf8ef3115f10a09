// Chooses between kubeconfig files and the Pod's service account.
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import { KubeconfigError } from '../errors.ts';
import { inClusterConfig, serviceAccountFile } from './in-cluster.ts';
import { isLoopback, proxyFromEnvironment } from './proxy.ts';
import type { Environment, RestConfig } from './rest-config.ts';

export type { RestConfig };

export interface ConfigOverrides {
  kubeconfig?: string;
  context?: string;
}

export interface LoadOptions {
  /** The Pod's service account beats `~/.kube/config`, as it does for upstream's controller. */
  podFirst?: boolean;
  /** Ends the wait for a kubeconfig that is a pipe. */
  signal?: AbortSignal;
}

/**
 * Chooses as kubectl does: the flag, else `KUBECONFIG`, else `~/.kube/config`; and the Pod's service account if that
 * selects no context.
 */
export async function loadRestConfig(
  overrides: ConfigOverrides,
  env: Environment,
  options: LoadOptions = {},
): Promise<RestConfig> {
  const found = await find(overrides, env, options);
  const server = parseUrl("the kubeconfig's server", found.cluster.server, ['https:', 'http:']);
  const proxy = found.cluster.proxyUrl ?? proxyFromEnvironment(server, env);
  const proxyRole = found.cluster.proxyUrl ? "the kubeconfig's proxy-url" : 'the proxy in HTTPS_PROXY or HTTP_PROXY';
  return {
    ...found,
    // No credential leaves this machine without TLS.
    user: server.protocol === 'http:' && (proxy || !isLoopback(server)) ? {} : found.user,
    server,
    proxy: proxy ? parseUrl(proxyRole, proxy, ['http:', 'https:', 'socks5:', 'socks5h:']) : undefined,
    env,
  };
}

async function find(
  { kubeconfig, context }: ConfigOverrides,
  env: Environment,
  { podFirst, signal }: LoadOptions,
): Promise<Omit<RestConfig, 'server'>> {
  const pod = context ? undefined : inClusterConfig(env);
  const listed = (env.KUBECONFIG ?? '').split(delimiter).filter(Boolean);
  if (pod && podFirst && !kubeconfig && listed.length === 0) return pod;

  const candidates = listed.length > 0 ? listed : [join(env.HOME || homedir(), '.kube', 'config')];
  const paths = kubeconfig ? [kubeconfig] : candidates.filter(existsSync);
  // Loaded on demand: in a Pod there is usually no file.
  const fromFiles =
    paths.length > 0 && (await (await import('./kubeconfig-files.ts')).readKubeconfigs(paths, context, signal));
  const found = fromFiles || pod;
  if (found) return found;

  if (paths.length > 0) {
    throw new KubeconfigError(
      `the kubeconfig ${paths.join(', ')} has no current-context. Set one with "kubectl config use-context".`,
    );
  }
  if (listed.length > 0)
    throw new KubeconfigError(`cannot read the kubeconfig ${listed.join(', ')}: no such file. Correct KUBECONFIG.`);
  throw new KubeconfigError(
    env.KUBERNETES_SERVICE_HOST && !context
      ? `this Pod has no service account token at ${serviceAccountFile('token', env)}. Set automountServiceAccountToken: true, or pass --kubeconfig.`
      : `no kubeconfig: ${context ? '' : 'this is not a Pod and '}${candidates.join()} does not exist. Pass --kubeconfig or set KUBECONFIG.`,
  );
}

/** The text is not repeated in the error, since a URL can hold a password. */
function parseUrl(role: string, text: string, protocols: string[]): URL {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url && protocols.includes(url.protocol)) return url;
  const forms = protocols.map((protocol) => `${protocol}//`).join(' or ');
  throw new KubeconfigError(`${role} is not a URL that starts with ${forms}`);
}
