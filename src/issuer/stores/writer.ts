import { createHash } from 'node:crypto';
import { DISTRUST } from '../../base/annotations.ts';
import { type Clock, SECOND, sleep } from '../../base/clock.ts';
import { retryAfterOf } from '../../kube/errors.ts';
import { WriteLimiter } from '../../runtime/write-limiter.ts';
import { ROTATION_REQUEST } from './rotation-request.ts';
import type { Contents, StoreSnapshot } from './store.ts';

const FIGHT_PAUSE = 10 * SECOND;

/** Changes when another writer or a mutating webhook changes the store, but not when `cainjector rotate` annotates it. */
function fingerprint(...layers: (Contents | undefined)[]): string {
  const hash = createHash('sha256');
  for (const part of ['files', 'annotations', 'labels'] as const) {
    const merged = new Map(layers.flatMap((layer) => Object.entries<Buffer | string | undefined>(layer?.[part] ?? {})));
    for (const key of [...merged.keys()].sort()) {
      const value = merged.get(key);
      if (value !== undefined && key !== ROTATION_REQUEST && key !== DISTRUST) hash.update(`\0${key}\0`).update(value);
    }
  }
  return hash.digest('base64');
}

/** Paces the writes for one certificate, so that a fight with another writer cannot flood the API server. */
export class Writer {
  readonly limiter = new WriteLimiter();
  /** The fingerprint of the store as we last wrote it, or found it right. */
  #expected?: string;

  /** Where this process is the `soleWriter`, a write that is undone again and again is a fight, and slows it further. */
  constructor(
    private readonly clock: Clock,
    private readonly soleWriter?: { fieldManager: string },
  ) {}

  /** Takes a turn and returns 0, or returns how long to wait for one. */
  takeTurn(): number {
    return this.limiter.take(this.clock.monotonic());
  }

  foundRight({ contents }: StoreSnapshot): void {
    this.#expected = fingerprint(contents);
  }

  /** For a caller that has a turn. False, with nothing written, if the store has changed. */
  async write(snapshot: StoreSnapshot, wanted: Contents, signal: AbortSignal): Promise<boolean> {
    const { clock, limiter, soleWriter } = this;
    const written = await snapshot.replace(wanted, signal).catch((error: unknown) => {
      if (retryAfterOf(error) > 0) limiter.hold(clock.monotonic() + retryAfterOf(error));
      throw error;
    });
    if (!written || !soleWriter) return written;
    const now = clock.monotonic();
    if (this.#expected && this.#expected !== fingerprint(snapshot.contents)) {
      limiter.undone(
        now,
        snapshot.managers?.findLast((manager) => manager !== soleWriter.fieldManager),
      );
      if (limiter.fight(now)) limiter.hold(now + FIGHT_PAUSE);
    }
    this.#expected = fingerprint(snapshot.contents, wanted);
    return true;
  }

  /** False when nothing was written, because the store had changed or we had to wait. Read it again then. */
  async replace(snapshot: StoreSnapshot, wanted: Contents, signal: AbortSignal): Promise<boolean> {
    const wait = this.takeTurn();
    await (wait > 0 && sleep(this.clock, wait, signal));
    signal.throwIfAborted();
    return wait === 0 && this.write(snapshot, wanted, signal);
  }
}
