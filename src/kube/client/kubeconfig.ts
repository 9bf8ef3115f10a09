import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { isIPv6 } from 'node:net';
import { homedir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';
import {
  type Cluster,
  newClusters,
  newContexts,
  newUsers,
  type User,
} from '@kubernetes/client-node/dist/config_types.js';
import { at, isRecord, listAt, stringAt } from '../../base/json.ts';
import { messageOf, quote } from '../../base/text.ts';
import { parseYamlDocument } from '../../base/yaml.ts';
import { KubeconfigError } from '../errors.ts';
import { isLoopback, proxyFromEnvironment } from './proxy.ts';

/** Where the API server is, and who we are to it. */
export interface RestConfig {
  server: URL;
  proxy?: URL;
  cluster: Cluster;
  user: User & { tokenFile?: string; impersonateGroups?: string[] };
  /** The context's namespace, or the Pod's. */
  namespace?: string;
}

export interface ConfigOverrides {
  kubeconfig?: string;
  context?: string;
}

type Found = Omit<RestConfig, 'server' | 'proxy'>;
type Environment = Record<string, string | undefined>;

interface File {
  path: string;
  content: Record<string, unknown>;
}

const SERVICE_ACCOUNT_DIR = '/var/run/secrets/kubernetes.io/serviceaccount';
const ANONYMOUS = { name: 'anonymous' };
const LENIENT = { onInvalidEntry: 'filter' } as const;

/** Looks where upstream does, in its order: the flag, `KUBECONFIG`, the Pod's service account, `~/.kube/config`. */
export async function loadRestConfig(choice: ConfigOverrides, env: Environment): Promise<RestConfig> {
  const found = await find(choice, env);
  const server = parseUrl("the kubeconfig's server", found.cluster.server, ['https:', 'http:']);
  const proxy = found.cluster.proxyUrl ?? proxyFromEnvironment(server, env);
  const proxyRole = found.cluster.proxyUrl ? "the kubeconfig's proxy-url" : 'the proxy in HTTPS_PROXY or HTTP_PROXY';
  return {
    ...found,
    // No credential leaves this machine without TLS.
    user: server.protocol === 'http:' && (proxy || !isLoopback(server)) ? ANONYMOUS : found.user,
    server,
    proxy: proxy ? parseUrl(proxyRole, proxy, ['http:', 'https:', 'socks5:', 'socks5h:']) : undefined,
  };
}

async function find({ kubeconfig, context }: ConfigOverrides, env: Environment): Promise<Found> {
  if (kubeconfig) return fromFiles([kubeconfig], context);
  const listed = (env.KUBECONFIG ?? '').split(delimiter).filter(Boolean);
  // As for kubectl, some of the listed files may be absent.
  if (listed.length > 0) return fromFiles(listed.some(existsSync) ? listed.filter(existsSync) : listed, context);
  if (env.KUBERNETES_SERVICE_HOST && !context) return inCluster(env.KUBERNETES_SERVICE_HOST, env);
  const home = join(homedir(), '.kube', 'config');
  if (existsSync(home)) return fromFiles([home], context);
  throw new KubeconfigError(
    `no kubeconfig: this is not a Pod and ${home} does not exist. Pass --kubeconfig or set KUBECONFIG.`,
  );
}

async function inCluster(host: string, env: Environment): Promise<Found> {
  const folder = env.CAINJECTOR_SERVICE_ACCOUNT_DIR ?? SERVICE_ACCOUNT_DIR;
  const tokenFile = join(folder, 'token');
  if (!existsSync(tokenFile)) {
    throw new KubeconfigError(
      `this Pod has no service account token at ${tokenFile}. Set automountServiceAccountToken: true, or pass --kubeconfig.`,
    );
  }
  const server = `https://${isIPv6(host) ? `[${host}]` : host}:${env.KUBERNETES_SERVICE_PORT ?? 443}`;
  return {
    cluster: { name: 'in-cluster', server, caFile: join(folder, 'ca.crt'), skipTLSVerify: false },
    user: { name: 'in-cluster', tokenFile },
    namespace: await readFile(join(folder, 'namespace'), 'utf8').catch(() => undefined),
  };
}

async function readKubeconfig(path: string): Promise<File> {
  try {
    const content = (await parseYamlDocument(await readFile(path))) ?? {};
    if (!isRecord(content)) throw new Error('it is not a YAML mapping');
    return { path, content };
  } catch (error) {
    throw new KubeconfigError(`cannot read the kubeconfig ${path}: ${messageOf(error)}`);
  }
}

/** Merges as kubectl does: the first file that defines a name wins, and its paths are relative to that file. */
async function fromFiles(paths: string[], chosen: string | undefined): Promise<Found> {
  const files = await Promise.all(paths.map(readKubeconfig));
  const unusable = (cause: string): KubeconfigError =>
    new KubeconfigError(`the kubeconfig ${paths.join(', ')} ${cause}`);
  const entry = (section: string, name: string): { raw: unknown; locate: (path?: string) => string | undefined } => {
    for (const file of files) {
      const raw = listAt(file.content, `${section}s`).find((item) => stringAt(item, 'name') === name);
      if (raw) return { raw, locate: (path) => (path ? resolve(dirname(file.path), path) : undefined) };
    }
    throw unusable(`has no ${section} named ${quote(name)}. "kubectl config view" shows what it has.`);
  };

  const current = chosen ?? files.map((file) => stringAt(file.content, 'current-context')).find(Boolean);
  if (!current) throw unusable('has no current-context. Set one with "kubectl config use-context".');
  const [context] = newContexts([entry('context', current).raw], LENIENT);
  if (!context) throw unusable(`names no cluster in the context ${quote(current)}.`);

  const clusterEntry = entry('cluster', context.cluster);
  const [cluster] = newClusters([clusterEntry.raw], LENIENT);
  if (!cluster) throw unusable(`gives no server for the cluster ${quote(context.cluster)}.`);
  const found = { cluster: { ...cluster, caFile: clusterEntry.locate(cluster.caFile) }, namespace: context.namespace };
  if (!context.user) return { ...found, user: ANONYMOUS };

  const { raw, locate } = entry('user', context.user);
  const [user] = newUsers([raw], LENIENT);
  if (!user) throw unusable(`has an unusable entry for the user ${quote(context.user)}.`);
  const exec = at(raw, 'user', 'exec');
  const command = stringAt(exec, 'command');
  return {
    ...found,
    user: {
      ...user,
      certFile: locate(user.certFile),
      keyFile: locate(user.keyFile),
      exec: isRecord(exec) ? { ...exec, command: command?.includes('/') ? locate(command) : command } : undefined,
      // client-node reads neither of these.
      tokenFile: locate(stringAt(raw, 'user', 'tokenFile')),
      impersonateGroups: listAt(raw, 'user', 'as-groups').map(String),
    },
  };
}

/** The text is not repeated in the error, since a URL can hold a password. */
function parseUrl(role: string, text: string, protocols: string[]): URL {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url && protocols.includes(url.protocol)) return url;
  const forms = protocols.map((protocol) => `${protocol}//`).join(' or ');
  throw new KubeconfigError(`${role} is not a URL that starts with ${forms}`);
}
