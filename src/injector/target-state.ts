import { createHash } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import type { Field } from '../pki/field.ts';
import { WriteLimiter } from '../runtime/write-limiter.ts';
import type { TargetContext } from './assess.ts';
import { hasUpstreamEntry } from './patch.ts';
import type { Released, Write } from './plan.ts';
import { type TargetCondition, conditionOf, type TargetStatus } from './status.ts';
import type { Target } from './targets/target.ts';

const MAX_SUPERSEDED = 16;
const digests = new WeakMap<Field, string>();

/** Stands for a field's content, without keeping its certificates in memory. */
function digestOf(field: Field): string {
  let digest = digests.get(field);
  if (!digest) {
    const content = `${field.canonical} ${field.otherBlocks} ${field.certificates.map(({ sha256 }) => sha256).join()}`;
    digests.set(field, (digest = createHash('sha256').update(content).digest('base64')));
  }
  return digest;
}

/** After a restore from a backup, a version can be given out a second time, to another state of the same object. */
function looksTheSame(known: Target, listed: Target): boolean {
  const traits = ({ annotations, fieldManagers, body }: Target): unknown => [
    annotations,
    fieldManagers.map(({ time }) => time),
    listed.body && body?.slots.map(({ pointer, field }) => [pointer, digestOf(field)]),
  ];
  return isDeepStrictEqual(traits(known), traits(listed));
}

/** Our best guess at who undid a write: whoever else owns the bundle now, or else wrote last. */
function lastWriterOf({ fieldManagers }: Target, self: string): string | undefined {
  const rank = ({ manager, ownsBundle, time }: Target['fieldManagers'][number]): string =>
    `${+ownsBundle}${+(manager !== self)}${time}`;
  return fieldManagers.toSorted((a, b) => rank(a).localeCompare(rank(b))).at(-1)?.manager;
}

/** One target for as long as it is annotated: its newest known version, and our history with it. Only it writes these. */
export class TargetState {
  readonly limiter = new WriteLimiter();
  #target: Target;
  #condition: TargetCondition | 'foreign' | undefined;
  #changedAt: number | undefined;
  #upstreamRemoved = false;
  #trimTo: number | undefined;
  #proof: { version: string | undefined; released: Released } | undefined;
  /** The digest of each field as our last write left it, by JSON pointer. */
  #written: Record<string, string> | undefined;
  /** Versions that our own reads and writes have overtaken, and that the watch may still deliver. */
  #superseded: (string | undefined)[] | undefined;

  constructor(target: Target) {
    this.#target = target;
  }

  get target(): Target {
    return this.#target;
  }

  /** Undefined while it has no plan; `foreign` when it belongs to another injector. */
  get condition(): TargetCondition | 'foreign' | undefined {
    return this.#condition;
  }

  /** When we saw the change that has not been dealt with yet, on the monotonic clock. */
  get changedAt(): number | undefined {
    return this.#changedAt;
  }

  /** We have removed upstream's `managedFields` entry once. */
  get upstreamRemoved(): boolean {
    return this.#upstreamRemoved;
  }

  /** What its earlier reconciles have found out. */
  get history(): Pick<TargetContext, 'trimTo'> {
    return { trimTo: this.#trimTo };
  }

  /** Takes a version from the watch, or from a list. False when it is known already, like the echo of our own write. */
  observed(target: Target, from: 'watch' | 'list'): boolean {
    const current = target.version === this.#target.version;
    // A list is believed even when it looks old: after a restore from a backup, it is.
    if (from === 'watch' && !current && this.#superseded?.includes(target.version)) return false;
    this.#superseded = undefined;
    if (current && (from === 'watch' || looksTheSame(this.#target, target))) return false;
    this.#target = target;
    return true;
  }

  /** Takes the response to a request that was made when the target was `before`. */
  received(before: Target, response: Target): void {
    // Versions have no order. If the watch has delivered one meanwhile, it will also deliver whatever is newer.
    if (this.#target !== before && this.#target.version !== response.version) return;
    this.#superseded = [...(this.#superseded ?? []), before.version].slice(-MAX_SUPERSEDED);
    this.#target = response;
  }

  /** The target, or something that it depends on, has changed. */
  changed(now: number): void {
    this.#changedAt ??= now;
  }

  /** No change is waiting to be written. */
  caughtUp(): void {
    this.#changedAt = undefined;
  }

  /** Takes the monitor's proof for that version of the target. */
  release(version: string | undefined, released: Released): void {
    this.#proof = { version, released };
  }

  /** A proof is good for one plan. If the write fails, the monitor's next run brings a fresh one. */
  takeReleased(): Released | undefined {
    const proof = this.#proof;
    this.#proof = undefined;
    return proof?.version === this.#target.version ? proof?.released : undefined;
  }

  /** The API server has refused bundles of this size, so its etcd takes less than the default. */
  refusedAsTooLarge(bytes: number): void {
    this.#trimTo = bytes / 2;
  }

  /** Has it fetched again, now that its namespace may have room for it. */
  readmit(): void {
    this.#target = { ...this.#target, overLimit: false };
  }

  assessed(status: TargetStatus | 'foreign' | undefined): void {
    this.#condition = typeof status === 'object' ? conditionOf(status) : status;
  }

  /** Records a patch that turned `before` into `after`, and notes if it redid what someone else had undone. */
  wrote(before: Target, after: Target, writes: readonly Write[], fieldManager: string, now: number): void {
    this.#upstreamRemoved ||= hasUpstreamEntry(before);
    const undone = writes.some(({ slot }) => {
      const written = this.#written?.[slot.pointer];
      return written !== undefined && written !== digestOf(slot.field);
    });
    if (undone) this.limiter.undone(now, lastWriterOf(before, fieldManager));
    this.#written = Object.fromEntries(after.body?.slots.map(({ pointer, field }) => [pointer, digestOf(field)]) ?? []);
  }
}
