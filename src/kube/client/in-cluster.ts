// What a Pod has in place of a kubeconfig.
import { existsSync, readFileSync } from 'node:fs';
import { isIPv6 } from 'node:net';
import { join } from 'node:path';
import type { Environment, RestConfig } from './rest-config.ts';

export function serviceAccountFile(name: 'token' | 'ca.crt' | 'namespace', env: Environment): string {
  return join(env.CAINJECTOR_SERVICE_ACCOUNT_DIR ?? '/var/run/secrets/kubernetes.io/serviceaccount', name);
}

export function podNamespace(env: Environment): string | undefined {
  const file = serviceAccountFile('namespace', env);
  return (existsSync(file) && readFileSync(file, 'utf8').trim()) || undefined;
}

/** Undefined outside a Pod, and in one that has no token. */
export function inClusterConfig(env: Environment): Omit<RestConfig, 'server'> | undefined {
  const host = env.KUBERNETES_SERVICE_HOST;
  const tokenFile = serviceAccountFile('token', env);
  if (!host || !existsSync(tokenFile)) return undefined;
  const server = `https://${isIPv6(host) ? `[${host}]` : host}:${env.KUBERNETES_SERVICE_PORT ?? 443}`;
  return {
    cluster: { server, caFile: serviceAccountFile('ca.crt', env) },
    user: { tokenFile },
    namespace: podNamespace(env),
  };
}
