import { createHash } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { createSecureContext, type SecureContext } from 'node:tls';
import { type Clock, MINUTE, SECOND } from '../../base/clock.ts';
import { messageOf } from '../../base/text.ts';
import { KubeconfigError } from '../errors.ts';
import type { PluginCredentials } from './exec-plugin.ts';
import type { Impersonation, RestConfig, User } from './rest-config.ts';

/** What a request and its connection present. */
export interface Credentials {
  headers: Record<string, string | string[]>;
  tls: SecureContext;
  /** For an https:// proxy. It trusts the cluster's CA, as kubectl does, and the system's roots. */
  proxyTls: SecureContext;
  /** Changes with the client certificate, which only a new connection can present. */
  certificateId: string;
}

type Pem = string | Buffer | undefined;

/** A kubelet replaces a token long before it expires, so once a minute is soon enough. */
const MAX_AGE = MINUTE;
/** A burst of 401s must not run a credential plugin once each. */
const MIN_AGE = SECOND;
const RETRY_AGE = 5 * SECOND;

async function fileOrData(file: string | undefined, data: string | undefined): Promise<Buffer | undefined> {
  return data ? Buffer.from(data, 'base64') : file ? readFile(file) : undefined;
}

function digest(text: string): string {
  return createHash('sha256').update(text).digest('hex');
}

/** The file beats `token`, which serves while the file cannot be read. */
async function readToken({ token, tokenFile }: User): Promise<string | undefined> {
  if (!tokenFile) return token;
  try {
    const text = await readFile(tokenFile, 'utf8');
    // It may be half written. Going on without a token would turn every response into a 403.
    if (!text.trim()) throw new Error(`the token file ${tokenFile} is empty`);
    return text;
  } catch (error) {
    if (token) return token;
    throw error;
  }
}

function impersonationHeaders(as: Impersonation | undefined): Record<string, string[]> {
  if (!as) return {};
  const escape = (key: string): string => encodeURIComponent(key).replaceAll('(', '%28').replaceAll(')', '%29');
  const headers: [string, string[]][] = [
    ['user', as.user ? [as.user] : []],
    ['uid', as.uid ? [as.uid] : []],
    ['group', as.groups],
    ...Object.entries(as.extra).map(([key, values]): [string, string[]] => [`extra-${escape(key)}`, values]),
  ];
  // Node sends one byte for each character of a header, and the API server reads UTF-8.
  const encode = (value: string): string => Buffer.from(value).toString('latin1');
  return Object.fromEntries(
    headers.flatMap(([name, values]) => (values.length > 0 ? [[`impersonate-${name}`, values.map(encode)]] : [])),
  );
}

/** The current credentials: asked for again as they age, and after the server rejects them. */
export class CredentialProvider {
  #current?: Credentials;
  #triedAt = -Infinity;
  /** Why the last load failed, if it did. */
  #failure?: KubeconfigError;
  #loading?: Promise<Credentials>;
  /** What the exec plugin last gave. */
  #plugin?: PluginCredentials;
  #tlsInputs?: string;

  constructor(
    private readonly config: RestConfig,
    private readonly clock: Clock,
    private readonly stop?: AbortSignal,
  ) {}

  /** While new credentials cannot be loaded, the old ones serve until the server rejects them. */
  async get(): Promise<Credentials> {
    const current = this.#current;
    if (!current) return this.#reload();
    if (this.clock.monotonic() - this.#triedAt < (this.#failure || this.#pluginExpired() ? RETRY_AGE : MAX_AGE))
      return current;
    const reloading = this.#reload().catch(() => current);
    // A plugin that hung once may hang again.
    return this.#failure ? current : reloading;
  }

  /** After a 401: fresh credentials if there are other ones to try. */
  async replace(rejected: Credentials): Promise<Credentials | undefined> {
    if (this.#current !== rejected) return this.#current;
    if (!this.#loading && this.clock.monotonic() - this.#triedAt < MIN_AGE) {
      if (this.#failure) throw this.#failure;
      return undefined;
    }
    // The server has rejected what the plugin gave, though it may not have expired.
    this.#plugin = undefined;
    return this.#reload();
  }

  #reload(): Promise<Credentials> {
    this.#loading ??= this.#load()
      .then(
        (credentials) => {
          this.#failure = undefined;
          return (this.#current = credentials);
        },
        (error: unknown) => {
          this.#failure = new KubeconfigError(`cannot load the credentials for the API server: ${messageOf(error)}`);
          throw this.#failure;
        },
      )
      .finally(() => {
        this.#triedAt = this.clock.monotonic();
        this.#loading = undefined;
      });
    return this.#loading;
  }

  async #load(): Promise<Credentials> {
    const { cluster, user } = this.config;
    const ca = await fileOrData(cluster.caFile, cluster.caData);
    if (ca && !ca.includes('-----BEGIN CERTIFICATE-----'))
      throw new Error('certificate-authority holds no PEM certificate');
    const plugin = await this.#askPlugin(ca);
    const cert = plugin?.cert ?? (await fileOrData(user.certFile, user.certData));
    const key = plugin?.key ?? (await fileOrData(user.keyFile, user.keyData));
    const token = (plugin?.token ?? (await readToken(user)))?.trim();

    const basic = user.username && `Basic ${Buffer.from(`${user.username}:${user.password ?? ''}`).toString('base64')}`;
    const authorization = token ? `Bearer ${token}` : basic;
    // Node would quote the value in its own error.
    if (authorization && /[^\x20-\x7e]/.test(authorization))
      throw new Error('the token holds a character that is not ASCII text');
    const headers = { ...(authorization ? { authorization } : {}), ...impersonationHeaders(user.impersonate) };
    return { ...(await this.#secureContexts(ca, cert, key)), headers };
  }

  /** They are kept while their inputs stay the same: one with the system's roots takes megabytes. */
  async #secureContexts(ca: Buffer | undefined, cert: Pem, key: Pem): Promise<Omit<Credentials, 'headers'>> {
    const inputs = digest(`${String(ca)} ${String(cert)} ${String(key)}`);
    if (this.#current && inputs === this.#tlsInputs) return this.#current;
    const { server, proxy, env = {} } = this.config;
    const tlsProxy = proxy?.protocol === 'https:';
    const needsRoots = tlsProxy || (!ca && server.protocol === 'https:');
    const roots = needsRoots ? await (await import('./system-roots.ts')).systemRoots(env) : [];
    // Go trusts any certificate in the bundle, not only a root.
    const trusting = (ca: (string | Buffer)[]): SecureContext =>
      createSecureContext({ ca, cert, key, allowPartialTrustChain: true });
    const tls = trusting(ca ? [ca] : roots);
    const proxyTls = tlsProxy && ca ? trusting([ca, ...roots]) : tls;
    this.#tlsInputs = inputs;
    return { tls, proxyTls, certificateId: digest(String(cert)) };
  }

  /** As in client-go, a plugin is not asked when the user has credentials of its own. */
  async #askPlugin(ca: Buffer | undefined): Promise<PluginCredentials | undefined> {
    const { cluster, user, env = {} } = this.config;
    if (user.token || user.tokenFile || user.username) return undefined;
    if (user.exec) {
      if (user.certFile || user.certData) return undefined;
      if (this.#plugin && !this.#pluginExpired()) return this.#plugin;
      const { runExecPlugin } = await import('./exec-plugin.ts');
      const { allowedProgram, readPluginPolicy } = await import('./kuberc.ts');
      const command = allowedProgram(user.exec.command, await readPluginPolicy(env, this.stop), env);
      return (this.#plugin = await runExecPlugin({ ...user.exec, command }, cluster, ca, this.clock, this.stop));
    }
    if (!user.authProvider) return undefined;
    const { authProviderToken } = await import('./auth-provider.ts');
    return { token: authProviderToken(user.authProvider, this.clock.now()) };
  }

  #pluginExpired(): boolean {
    return (this.#plugin?.expiresAt ?? Infinity) <= this.clock.now();
  }
}
