// One issuer's dealings with Vault: whether it is ready, its token, and its turn to sign. Every call runs in the background,
// so a slow Vault holds none of the workers that other issuers need.
import PQueue from 'p-queue';
import type { VaultSpec } from '../../../api/vault.ts';
import { onAbort } from '../../../base/abort.ts';
import { backoff } from '../../../base/backoff.ts';
import { type Clock, MINUTE, SECOND } from '../../../base/clock.ts';
import { messageOf } from '../../../base/text.ts';
import type { Readiness } from '../signer.ts';
import { endpointsFor, type VaultCredentials } from './credentials.ts';
import { callVault, notVault, VaultError } from './http.ts';
import { logIn, type LoginAccess, type VaultToken } from './login.ts';

export interface SessionContext extends LoginAccess {
  clock: Clock;
  /** Its readiness is news. */
  changed(): void;
  signal: AbortSignal;
}

const AT_ONCE = 4;
const RECHECK = 5 * MINUTE;
/** A standby, a replication secondary, one that is not initialized, and a sealed one. */
const HEALTH_STATUSES = [429, 472, 473, 501, 503];
/** A standby that has not caught up with the login yet, and a rate limit. */
const TRY_LATER = [412, 429];

export function isRefusal(error: unknown): boolean {
  const status = error instanceof VaultError ? error.status : undefined;
  return status !== undefined && status < 500 && !TRY_LATER.includes(status);
}

export class VaultSession {
  readonly #turns = new PQueue({ concurrency: AT_ONCE });
  #endpoints?: ReturnType<typeof endpointsFor>;
  #token?: Promise<VaultToken>;
  /** The last check's outcome. Absent until there is one. */
  #checked?: { failure?: string };
  #checking?: Promise<void>;
  #cancelTimer?: () => void;
  #failures = 0;

  constructor(
    private readonly spec: VaultSpec,
    private readonly credentials: VaultCredentials,
    private readonly context: SessionContext,
  ) {
    onAbort(context.signal, () => this.#cancelTimer?.());
    void this.#check();
  }

  /** Undefined until the first check has ended. */
  readiness(): Readiness | undefined {
    if (!this.#checked) return undefined;
    const { failure } = this.#checked;
    return failure === undefined
      ? { value: { reason: 'VaultVerified', message: 'Vault verified' } }
      : { problem: { reason: 'VaultError', message: failure } };
  }

  /** Posts to the issuer's path when its turn comes, unless `wanted` has aborted by then. */
  post(body: Record<string, string>, wanted: AbortSignal): Promise<unknown> {
    return this.#turns.add(async () => {
      wanted.throwIfAborted();
      if (this.#checked?.failure) throw new VaultError(this.#checked.failure);
      try {
        return await this.#withToken(body);
      } catch (error) {
        // Unless Vault has judged this one request, the whole issuer may be out of order.
        const status = error instanceof VaultError ? error.status : undefined;
        const checking = status !== 400 && !this.#checked?.failure && this.#check();
        // The check tells an expired token from a policy that denies this path.
        if (status === 403) await checking;
        throw error;
      }
    });
  }

  #reach(): ReturnType<typeof endpointsFor> {
    const { client, clock, signal } = this.context;
    return (this.#endpoints ??= endpointsFor(this.spec, this.credentials, {
      env: client.config.env ?? {},
      clock,
      signal,
    }));
  }

  async #withToken(body: Record<string, string>): Promise<unknown> {
    const { path, namespace, auth } = this.spec;
    const { usual } = await this.#reach();
    const { text, isNew } = await this.#getToken();
    try {
      return await callVault(usual, { path, namespace, body, token: text });
    } catch (error) {
      if (isNew || auth.is === 'token' || !(error instanceof VaultError && error.status === 403)) throw error;
      // It may have been revoked.
      return callVault(usual, { path, namespace, body, token: (await this.#getToken(text)).text });
    }
  }

  /** Calls share a login while its token lasts. They share a failed one too: Vault locks a role out after a few. */
  async #getToken(refused?: string): Promise<{ text: string; isNew: boolean }> {
    for (let known = this.#token; known; known = known === this.#token ? undefined : this.#token) {
      const { text, usableUntil } = await known;
      if (text !== refused && this.context.clock.monotonic() < usableUntil) return { text, isNew: false };
    }
    const { spec, credentials, context } = this;
    this.#token = this.#reach().then(({ login }) => logIn(login, spec, credentials.secret ?? '', context));
    try {
      return { text: (await this.#token).text, isNew: true };
    } catch (error) {
      // While the issuer is not ready, the login is a check's, which concludes by itself.
      if (this.#checked && !this.#checked.failure) this.#conclude(error);
      throw error;
    }
  }

  async #checkHealth(): Promise<void> {
    const { usual } = await this.#reach();
    const health = callVault(usual, { path: '/v1/sys/health', accept: HEALTH_STATUSES });
    const { sealed, initialized } = await health.catch((error: unknown) => {
      if (!isRefusal(error)) throw error;
      // Vault asks for no login there, so this was another path.
      throw new VaultError(`${messageOf(error)} Check spec.vault.server, which must not end in /v1.`);
    });
    if (typeof sealed !== 'boolean') throw notVault(usual, '/v1/sys/health does not say whether it is sealed');
    if (initialized === false)
      throw new VaultError(`Vault at ${usual.server.origin} is not initialized. Initialize it.`);
    if (sealed) throw new VaultError(`Vault at ${usual.server.origin} is sealed. Unseal it.`);
  }

  /** A token that may not look itself up can still be good for signing. Only Vault's word that it is invalid counts. */
  async #checkStoredToken(secret: string): Promise<void> {
    const call = { path: '/v1/auth/token/lookup-self', namespace: this.spec.namespace, token: this.credentials.secret };
    try {
      await callVault((await this.#reach()).usual, call);
    } catch (error) {
      if (!isRefusal(error)) throw error;
      if (/invalid token|bad token/.test(messageOf(error)))
        throw new VaultError(
          `The token in Secret ${secret} has expired, was revoked, or is not Vault's. Replace it.`,
          403,
        );
    }
  }

  async #verify(): Promise<void> {
    const { auth } = this.spec;
    await this.#checkHealth();
    if (auth.is === 'token') return this.#checkStoredToken(`${this.context.namespace}/${auth.secret.name}`);
    // A login may use up a secret ID, so one that has worked is not tried again until there is something to sign.
    if (this.#checked && !this.#checked.failure) return;
    this.#token = undefined;
    await this.#getToken();
  }

  #check(): Promise<void> {
    return (this.#checking ??= this.#verify()
      .then(
        () => this.#conclude(),
        (error: unknown) => this.#conclude(error),
      )
      .finally(() => (this.#checking = undefined)));
  }

  #conclude(error?: unknown): void {
    const { clock, signal } = this.context;
    const isLogin = isRefusal(error) && this.spec.auth.is !== 'token';
    const fix = isLogin ? ' Check spec.vault.auth, and that role in Vault.' : '';
    const failure = error === undefined ? undefined : messageOf(error) + fix;
    const isNews = !this.#checked || failure !== this.#checked.failure;
    this.#checked = { failure };
    this.#failures = failure ? this.#failures + 1 : 0;
    const retry = isLogin ? backoff(this.#failures, 5 * SECOND, RECHECK) : backoff(this.#failures);
    this.#cancelTimer?.();
    if (signal.aborted) return;
    this.#cancelTimer = clock.after(failure ? retry : RECHECK, () => void this.#check());
    if (isNews) this.context.changed();
  }
}
