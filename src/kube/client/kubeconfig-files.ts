// Reads and merges kubeconfig files as client-go does.
import { dirname, resolve } from 'node:path';
import { at, isRecord, listAt, stringAt } from '../../base/json.ts';
import { readInput } from '../../base/read-input.ts';
import { messageOf, quote } from '../../base/text.ts';
import { parseYamlDocument } from '../../base/yaml.ts';
import { KubeconfigError } from '../errors.ts';
import type { Cluster, ExecConfig, Impersonation, RestConfig, User } from './rest-config.ts';

interface File {
  path: string;
  content: Record<string, unknown>;
}

const EXEC_EXTENSION = 'client.authentication.k8s.io/exec';

/** The fields of one cluster, user or context. */
class KubeconfigFields {
  constructor(
    readonly raw: unknown,
    private readonly file: string,
  ) {}

  text(key: string): string | undefined {
    const value = at(this.raw, key);
    const isScalar = typeof value === 'string' || typeof value === 'number' || typeof value === 'boolean';
    return (isScalar && String(value)) || undefined;
  }

  texts(key: string): string[] {
    return listAt(this.raw, key).map(String);
  }

  /** Kubeconfigs are YAML 1.1, where `yes` and `on` are true. */
  isTrue(key: string): boolean {
    return /^(true|y|yes|on)$/i.test(this.text(key) ?? '');
  }

  /** Relative to the file that has the entry. */
  path(key: string): string | undefined {
    const path = this.text(key);
    return path && resolve(dirname(this.file), path);
  }

  child(key: string): KubeconfigFields | undefined {
    const value = at(this.raw, key);
    return isRecord(value) ? new KubeconfigFields(value, this.file) : undefined;
  }
}

async function readFile(path: string, signal: AbortSignal | undefined): Promise<File> {
  try {
    const bytes = await readInput(path, { mebibytes: 16, fix: 'Is it the right file?', signal });
    const content = (await parseYamlDocument(bytes)) ?? {};
    if (!isRecord(content)) throw new Error('it is not a YAML mapping');
    return { path, content };
  } catch (error) {
    throw new KubeconfigError(`cannot read the kubeconfig ${path}: ${messageOf(error)}`);
  }
}

/** The first file that defines a name wins. Undefined when no context is chosen or current. */
export async function readKubeconfigs(
  paths: string[],
  chosen: string | undefined,
  signal: AbortSignal | undefined,
): Promise<Omit<RestConfig, 'server'> | undefined> {
  const files = await Promise.all(paths.map((path) => readFile(path, signal)));
  const unusable = (cause: string): KubeconfigError =>
    new KubeconfigError(`the kubeconfig ${paths.join(', ')} ${cause}`);
  const entry = (section: string, name: string): KubeconfigFields => {
    for (const { path, content } of files) {
      const item = listAt(content, `${section}s`).find(
        (item) => new KubeconfigFields(item, path).text('name') === name,
      );
      if (item) return new KubeconfigFields(at(item, section), path);
    }
    throw unusable(`has no ${section} named ${quote(name)}. "kubectl config view" shows what it has.`);
  };

  const current =
    chosen ||
    files.map(({ path, content }) => new KubeconfigFields(content, path).text('current-context')).find(Boolean);
  if (!current) return undefined;
  const context = entry('context', current);
  const [clusterName, userName] = [context.text('cluster'), context.text('user')];
  if (!clusterName) throw unusable(`names no cluster in the context ${quote(current)}.`);
  const cluster = clusterOf(entry('cluster', clusterName));
  if (!cluster.server) throw unusable(`gives no server for the cluster ${quote(clusterName)}.`);
  const user = userName ? userOf(entry('user', userName)) : {};
  if (user.exec?.command === '') throw unusable(`gives no exec.command for the user ${quote(userName ?? '')}.`);
  return { cluster, user, namespace: context.text('namespace') };
}

function clusterOf(fields: KubeconfigFields): Cluster {
  const extension = listAt(fields.raw, 'extensions').find((item) => stringAt(item, 'name') === EXEC_EXTENSION);
  return {
    server: fields.text('server') ?? '',
    caFile: fields.path('certificate-authority'),
    caData: fields.text('certificate-authority-data'),
    skipTLSVerify: fields.isTrue('insecure-skip-tls-verify'),
    tlsServerName: fields.text('tls-server-name'),
    proxyUrl: fields.text('proxy-url'),
    disableCompression: fields.isTrue('disable-compression'),
    execConfig: at(extension, 'extension'),
  };
}

function userOf(fields: KubeconfigFields): User {
  const [exec, authProvider] = [fields.child('exec'), at(fields.raw, 'auth-provider')];
  return {
    token: fields.text('token'),
    // The second is the spelling of Kubernetes' JavaScript client.
    tokenFile: fields.path('tokenFile') ?? (fields.text('token') ? undefined : fields.text('token-file')),
    username: fields.text('username'),
    password: fields.text('password'),
    certFile: fields.path('client-certificate'),
    certData: fields.text('client-certificate-data'),
    keyFile: fields.path('client-key'),
    keyData: fields.text('client-key-data'),
    exec: exec && execOf(exec),
    authProvider: isRecord(authProvider) ? authProvider : undefined,
    impersonate: impersonationOf(fields),
  };
}

function execOf(fields: KubeconfigFields): ExecConfig {
  const command = fields.text('command') ?? '';
  const env = listAt(fields.raw, 'env').map((item) => new KubeconfigFields(item, ''));
  return {
    apiVersion: fields.text('apiVersion'),
    command: (command.includes('/') && fields.path('command')) || command,
    args: fields.texts('args'),
    env: Object.fromEntries(env.map((item) => [item.text('name') ?? '', item.text('value') ?? ''])),
    installHint: fields.text('installHint'),
    provideClusterInfo: fields.isTrue('provideClusterInfo'),
    interactiveMode: fields.text('interactiveMode'),
  };
}

function impersonationOf(fields: KubeconfigFields): Impersonation {
  const extra = at(fields.raw, 'as-user-extra');
  const keys = isRecord(extra) ? Object.keys(extra) : [];
  return {
    user: fields.text('as'),
    uid: fields.text('as-uid'),
    groups: fields.texts('as-groups'),
    extra: Object.fromEntries(keys.map((key) => [key, listAt(extra, key).map(String)])),
  };
}
