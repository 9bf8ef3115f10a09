import { bundlesOf, TARGET_KINDS, type Api, type KubeObject } from '../harness/index.ts';

/** The label of the targets that are watched. */
export const TARGET_LABEL = 'bench.example.com/target';

const DEADLINE = 180_000;

/** A target and the certificate, in PEM, that each of its bundles is to hold. The empty text asks for no bundle. */
export type Expectation = [target: KubeObject, cert: string];

const keyOf = ({ kind, metadata }: KubeObject) => `${kind}/${metadata.name}`;

/** Sees bundles arrive, by watching the targets as any client of the API server would. */
export class Arrivals {
  readonly #bundles = new Map<string, string[]>();
  readonly #stop = new AbortController();
  #changed?: (key: string) => void;

  static async watch(api: Api): Promise<Arrivals> {
    const arrivals = new Arrivals();
    await Promise.all(Object.keys(TARGET_KINDS).map((kind) => arrivals.#follow(api, kind)));
    return arrivals;
  }

  /** Resolves with the `performance.now()` at which the last expectation came true. One wait at a time. */
  of(expectations: Expectation[]): Promise<number> {
    const missing = new Map(expectations.map(([target, cert]) => [keyOf(target), cert]));
    return new Promise((resolve, reject) => {
      const giveUp = () => reject(new Error(`${missing.size} bundles never arrived, as on ${[...missing.keys()][0]}.`));
      const timer = setTimeout(giveUp, DEADLINE).unref();
      const check = (key: string) => {
        const cert = missing.get(key);
        const holds = (bundle: string) => (cert ? bundle.includes(cert) : bundle === '');
        if (cert === undefined || !this.#bundles.get(key)?.every(holds)) return;
        missing.delete(key);
        if (missing.size > 0) return;
        clearTimeout(timer);
        resolve(performance.now());
      };
      this.#changed = check;
      for (const key of missing.keys()) check(key);
    });
  }

  /** The PEM in a target's first bundle, as last seen. */
  bundleOf(target: KubeObject): string {
    return this.#bundles.get(keyOf(target))![0];
  }

  stop(): void {
    this.#stop.abort();
  }

  async #follow(api: Api, kind: string): Promise<void> {
    const { signal } = this.#stop;
    const events = await api.watch(kind, { query: { labelSelector: TARGET_LABEL }, signal });
    void (async () => {
      for await (const { type, object } of events) {
        if (type === 'DELETED') this.#bundles.delete(keyOf(object));
        if (type !== 'ADDED' && type !== 'MODIFIED') continue;
        this.#bundles.set(keyOf(object), bundlesOf(object));
        this.#changed?.(keyOf(object));
      }
      // The server ends a watch that it cannot feed fast enough.
      if (!signal.aborted) await this.#follow(api, kind);
    })();
  }
}
