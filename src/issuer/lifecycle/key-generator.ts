import type { Clock } from '../../base/clock.ts';
import { type Outcome, Workqueue } from '../../runtime/workqueue.ts';
import { generateKey, isSameKind } from './keys.ts';
import type { KeySpec } from '../../api/certificate-spec.ts';

/** A larger RSA key takes seconds, and one of 8192 bits a minute or more. */
const MAX_QUICK_RSA = 3072;

interface Order {
  spec: KeySpec;
  result?: { key: string } | { error: unknown };
}

/**
 * Makes one key at a time for each Certificate. RSA keys are made in the background, so that no reconcile waits. Namespaces
 * take turns, and large keys have a queue of their own. Of Node's four pool threads, one stays free for DNS and gzip.
 */
export class KeyGenerator {
  readonly #orders = new Map<string, Order>();
  readonly #quick: Workqueue;
  readonly #slow: Workqueue;

  constructor(
    private readonly ready: (certificate: string) => void,
    clock: Clock,
    signal: AbortSignal,
  ) {
    this.#quick = new Workqueue({ workers: 2, work: (key) => this.#generate(key, this.#quick) }, clock, signal);
    this.#slow = new Workqueue({ workers: 1, work: (key) => this.#generate(key, this.#slow) }, clock, signal);
  }

  /** The key that was made for this Certificate. If it takes a while, there is none yet, and `ready` is called when there is. */
  async get(certificate: string, spec: KeySpec): Promise<string | undefined> {
    let order = this.#orders.get(certificate);
    if (!order || !isSameKind(order.spec, spec)) {
      this.#orders.set(certificate, (order = { spec }));
      if (spec.algorithm === 'RSA') this.#queueFor(spec).add(certificate);
      else order.result = { key: await generateKey(spec) };
    }
    if (!order.result || 'key' in order.result) return order.result?.key;
    this.forget(certificate);
    throw order.result.error;
  }

  /** Call this once the key has been staged, so that it is never used twice. */
  forget(certificate: string): void {
    this.#orders.delete(certificate);
  }

  #queueFor({ size }: KeySpec): Workqueue {
    return size > MAX_QUICK_RSA ? this.#slow : this.#quick;
  }

  async #generate(certificate: string, queue: Workqueue): Promise<Outcome> {
    const order = this.#orders.get(certificate);
    if (order && !order.result && this.#queueFor(order.spec) === queue) {
      order.result = await generateKey(order.spec).then(
        (key) => ({ key }),
        (error: unknown) => ({ error }),
      );
      this.ready(certificate);
    }
    return { is: 'done' };
  }
}
