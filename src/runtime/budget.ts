// How much memory one namespace's objects may take. Certificates that several objects share are counted once.

/** Of a certificate, what takes memory. */
interface Kept {
  readonly pem: string;
  readonly subject: string;
}

/** What is kept in memory for one object. */
export interface Usage {
  /** Equal bundles are the same array. */
  bundles: readonly (readonly Kept[])[];
  /** All else. */
  bytes: number;
}

export const MAX_NAMESPACE_BYTES = 8 * 1024 * 1024;
/** Completes a sentence about an object that was refused. */
export const OVER_BUDGET = 'its namespace is at the limit of 8 MiB of distinct certificates and annotations';

const POINTER_BYTES = 8;

function bytesOf({ pem, subject }: Kept): number {
  return pem.length + 2 * subject.length + 500;
}

/** Changes a reference count. True when it has just become 1 or 0. */
function recount<T>(counts: Map<T, number>, item: T, change: 1 | -1): boolean {
  const count = (counts.get(item) ?? 0) + change;
  if (count === 0) counts.delete(item);
  else counts.set(item, count);
  return count === (change > 0 ? 1 : 0);
}

class Account {
  bytes = 0;
  readonly charges = new Map<string, Usage>();
  readonly refused = new Map<string, { bytes: number; retry(): void }>();
  readonly #bundles = new Map<readonly Kept[], number>();
  readonly #certificates = new Map<Kept, number>();

  apply({ bundles, bytes }: Usage, sign: 1 | -1): void {
    this.bytes += sign * bytes;
    for (const bundle of bundles) {
      if (!recount(this.#bundles, bundle, sign)) continue;
      this.bytes += sign * POINTER_BYTES * bundle.length;
      for (const certificate of bundle)
        if (recount(this.#certificates, certificate, sign)) this.bytes += sign * bytesOf(certificate);
    }
  }
}

/** Each namespace's budget. It is first come, first served, and what was refused is tried again when it would fit. */
export class Budget {
  readonly #accounts = new Map<string, Account>();

  /**
   * Replaces the charge for `id`. False when the usage does not fit: the caller must then drop it, and `retry` is
   * called once there is room. Without `retry` it is charged whether it fits or not.
   */
  charge(namespace: string, id: string, usage: Usage, retry?: () => void): boolean {
    const account = this.#accounts.get(namespace) ?? new Account();
    this.#accounts.set(namespace, account);
    const before = account.bytes;
    const old = account.charges.get(id);
    account.refused.delete(id);
    // In this order, an unchanged bundle is not walked at all.
    account.apply(usage, 1);
    if (old) account.apply(old, -1);
    const fits = !retry || account.bytes <= Math.max(before, MAX_NAMESPACE_BYTES);
    if (fits) account.charges.set(id, usage);
    else {
      const withIt = account.bytes;
      account.apply(usage, -1);
      account.charges.delete(id);
      account.refused.set(id, { bytes: withIt - account.bytes, retry });
    }
    if (account.bytes < before) this.#retryRefused(account);
    return fits;
  }

  release(namespace: string, id: string): void {
    const account = this.#accounts.get(namespace);
    if (!account) return;
    const old = account.charges.get(id);
    account.charges.delete(id);
    account.refused.delete(id);
    if (old) {
      account.apply(old, -1);
      this.#retryRefused(account);
    }
    if (account.charges.size + account.refused.size === 0) this.#accounts.delete(namespace);
  }

  /** Also retries those that fit only one at a time, as equal ones may share their certificates once one is in. */
  #retryRefused(account: Account): void {
    for (const [id, refused] of account.refused) {
      if (account.bytes + refused.bytes > MAX_NAMESPACE_BYTES) continue;
      account.refused.delete(id);
      queueMicrotask(() => refused.retry());
    }
  }
}
