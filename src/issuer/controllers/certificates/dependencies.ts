import { onAbort, sharedController } from '../../../base/abort.ts';

/** Something that a reconcile looked at. Those with one id are the same, and their watch runs once. */
export interface Dependency {
  id: string;
  /** Absent if `notify` is called for it from elsewhere. */
  watch?(changed: () => void, signal: AbortSignal): void;
}

/** Which objects to reconcile when something changes. A watch runs for as long as any of them depends on it. */
export class Dependencies {
  readonly #watched = new Map<string, { dependents: Set<() => void>; stop?: AbortController }>();
  readonly #used = new Map<() => void, Set<string>>();

  constructor(signal: AbortSignal) {
    onAbort(signal, () => this.#watched.forEach(({ stop }) => stop?.abort()));
  }

  /** From now on, `wake` is called when it changes. */
  add(wake: () => void, dependency: Dependency): void {
    const { id } = dependency;
    this.#used.set(wake, (this.#used.get(wake) ?? new Set<string>()).add(id));
    const watched = this.#watched.get(id);
    if (watched) return void watched.dependents.add(wake);
    const stop = dependency.watch && sharedController();
    this.#watched.set(id, { dependents: new Set([wake]), stop });
    if (stop) dependency.watch?.(() => this.notify(id), stop.signal);
  }

  /** Ends the dependencies of `wake`, apart from those that are `kept`. */
  release(wake: () => void, kept?: ReadonlySet<string>): void {
    const used = this.#used.get(wake);
    for (const id of used ?? []) {
      if (kept?.has(id)) continue;
      used?.delete(id);
      const watched = this.#watched.get(id);
      watched?.dependents.delete(wake);
      if (watched?.dependents.size !== 0) continue;
      watched.stop?.abort();
      this.#watched.delete(id);
    }
    if (used?.size === 0) this.#used.delete(wake);
  }

  notify(id: string, except?: () => void): void {
    for (const wake of this.#watched.get(id)?.dependents ?? []) if (wake !== except) wake();
  }
}
