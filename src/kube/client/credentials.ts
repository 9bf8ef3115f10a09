import { createHash } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import type { RequestOptions } from 'node:https';
import { createSecureContext, type SecureContext } from 'node:tls';
import { type Clock, MINUTE, SECOND } from '../../base/clock.ts';
import { at, listAt, stringAt } from '../../base/json.ts';
import { messageOf } from '../../base/text.ts';
import { KubeconfigError } from '../errors.ts';
import type { RestConfig } from './kubeconfig.ts';

/** What a request and its connection present. */
export interface Credentials {
  headers: Record<string, string | string[]>;
  tls: SecureContext;
  /** Changes with the client certificate, which only a new connection can present. */
  certificateId: string;
}

/** Puts a token or a client certificate into the options. */
type Plugin = (options: RequestOptions) => Promise<void>;

/** A kubelet replaces a token long before it expires, so once a minute is soon enough. */
const MAX_AGE = MINUTE;
/** A burst of 401s must not run a credential plugin once each. */
const MIN_AGE = SECOND;
const AFTER_FAILURE = 5 * SECOND;
const PLUGIN_DEADLINE = 2 * MINUTE;

async function fileOrData(file: string | undefined, data: string | undefined): Promise<Buffer | undefined> {
  return data ? Buffer.from(data, 'base64') : file ? readFile(file) : undefined;
}

/** The current credentials: asked for again as they age, and after the server rejects them. */
export class CredentialProvider {
  #current?: Credentials;
  #triedAt = -Infinity;
  /** Why the last load failed, if it did. */
  #failure?: KubeconfigError;
  #loading?: Promise<Credentials>;
  #plugin?: Plugin;

  constructor(
    private readonly access: RestConfig,
    private readonly clock: Clock,
  ) {}

  /** While new credentials cannot be loaded, the old ones serve until the server rejects them. */
  async get(): Promise<Credentials> {
    const current = this.#current;
    if (!current) return this.#reload();
    if (this.clock.monotonic() - this.#triedAt < (this.#failure ? AFTER_FAILURE : MAX_AGE)) return current;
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
    // A plugin's answer is cached until it expires, and the server has just said otherwise.
    this.#plugin = undefined;
    return this.#reload();
  }

  #reload(): Promise<Credentials> {
    this.#loading ??= this.#load()
      .then(
        (identity) => {
          this.#failure = undefined;
          return (this.#current = identity);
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
    const { cluster, user } = this.access;
    const plugin = user.exec || user.authProvider ? await this.#askPlugin() : {};
    const ca = await fileOrData(cluster.caFile, cluster.caData);
    if (ca && !ca.includes('-----BEGIN CERTIFICATE-----'))
      throw new Error('certificate-authority holds no PEM certificate');
    const cert = plugin.cert ?? (await fileOrData(user.certFile, user.certData));
    const key = plugin.key ?? (await fileOrData(user.keyFile, user.keyData));
    const token = (user.tokenFile ? await readFile(user.tokenFile, 'utf8') : user.token)?.toString().trim();
    // It may be half written. Going on without a token would turn every answer into a 403.
    if (user.tokenFile && !token) throw new Error(`the token file ${user.tokenFile} is empty`);

    const basic = user.username && `Basic ${Buffer.from(`${user.username}:${user.password}`).toString('base64')}`;
    const authorization = stringAt(plugin.headers, 'Authorization') ?? (token ? `Bearer ${token}` : basic);
    // Node would quote the value in its own error.
    if (authorization && /[^\x20-\x7e]/.test(authorization))
      throw new Error('the token holds a character that is not ASCII text');
    return {
      headers: {
        ...(authorization ? { authorization } : {}),
        ...(user.impersonateUser ? { 'impersonate-user': user.impersonateUser } : {}),
        ...(user.impersonateGroups?.length ? { 'impersonate-group': user.impersonateGroups } : {}),
      },
      // Go trusts any certificate in the bundle, not only a root.
      tls: createSecureContext({ ca, cert, key, allowPartialTrustChain: true }),
      certificateId: createHash('sha256').update(String(cert)).digest('hex'),
    };
  }

  /** client-node runs exec plugins and auth providers, and caches their answers. It is loaded only for them. */
  async #loadPlugin(): Promise<Plugin> {
    const { cluster, user } = this.access;
    if (user.exec) {
      // The whole KubeConfig class brings an HTTP client with it, which makes newer versions of Node print a warning.
      const auth = new (await import('@kubernetes/client-node/dist/exec_auth.js')).ExecAuth();
      return (options) => auth.applyAuthentication({ name: user.name, exec: this.#execWithInfo() }, options);
    }
    const config = new (await import('@kubernetes/client-node/dist/config.js')).KubeConfig();
    // The connection is ours to make, so the provider's view of the cluster needs no address.
    config.loadFromClusterAndUser(
      { name: cluster.name, server: 'https://unused', skipTLSVerify: false },
      { name: user.name, authProvider: user.authProvider as unknown },
    );
    return (options) => config.applyToHTTPSOptions(options);
  }

  async #askPlugin(): Promise<Pick<RequestOptions, 'headers' | 'cert' | 'key'>> {
    const plugin = (this.#plugin ??= await this.#loadPlugin());
    const options: RequestOptions = {};
    let cancel = (): void => {};
    try {
      await Promise.race([
        plugin(options),
        new Promise((_, reject) => (cancel = this.clock.after(PLUGIN_DEADLINE, () => reject(new Error('no answer'))))),
      ]);
    } catch (error) {
      // A JSON error quotes the plugin's output, which holds the credential.
      const unparsed = error instanceof SyntaxError || error instanceof TypeError;
      throw new Error(
        `the credential plugin failed: ${unparsed ? 'it printed no ExecCredential' : messageOf(error).trim()}`,
      );
    } finally {
      cancel();
    }
    return options;
  }

  /** Plugins read KUBERNETES_EXEC_INFO to choose their answer's version; client-node does not set it. */
  #execWithInfo(): object {
    const { cluster, user } = this.access;
    const exec = user.exec as object;
    const spec = {
      interactive: false,
      cluster: at(exec, 'provideClusterInfo')
        ? { server: cluster.server, 'certificate-authority-data': cluster.caData }
        : undefined,
    };
    const value = JSON.stringify({ apiVersion: at(exec, 'apiVersion'), kind: 'ExecCredential', spec });
    return { ...exec, env: [...listAt(exec, 'env'), { name: 'KUBERNETES_EXEC_INFO', value }] };
  }
}
