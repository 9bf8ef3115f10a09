import { hash } from 'node:crypto';

/**
 * Results by the SHA-256 of their input, for as long as anyone holds them. Many targets carry the same bundle, so each
 * distinct one is parsed and stored once.
 */
export class SharedResults<T extends object> {
  readonly #results = new Map<string, WeakRef<T>>();
  readonly #collected = new FinalizationRegistry<string>((digest) => {
    if (!this.#results.get(digest)?.deref()) this.#results.delete(digest);
  });

  get<Result extends T | undefined>(input: Buffer | string, compute: (digest: string) => Result): T | Result {
    const digest = hash('sha256', input);
    const known = this.#results.get(digest)?.deref();
    if (known) return known;
    const result = compute(digest);
    if (result) {
      this.#results.set(digest, new WeakRef(result));
      this.#collected.register(result, digest);
    }
    return result;
  }
}
