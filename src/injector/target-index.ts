// Which targets name this source, and what do they hold? The injector keeps the answer, and the issuers ask.
import { onAbort } from '../base/abort.ts';
import { DEFAULT_KEY } from '../base/annotations.ts';
import type { Certificate } from '../pki/certificate.ts';
import { sourceId } from './sources/object.ts';
import { parseSources } from './sources/parse.ts';
import { describe, type Target, trustedBy } from './targets/target.ts';

/** An issuer's Secret. Targets may also name it by its Certificate. */
export interface IssuedSecret {
  namespace: string;
  secret: string;
  certificate?: string;
}

export interface TargetTrust {
  /** `Kind NAME`. */
  name: string;
  /** What all its fields hold. */
  trusted: readonly Certificate[];
  /** It is a Bundle, whose copies are for clients in Pods. The API server calls nothing with it. */
  forPods?: boolean;
  /** It names other sources too. */
  hasOthers?: boolean;
}

export interface TargetsOfSecret {
  /** Every kind that is switched on has been listed. Until then `targets` proves nothing. */
  synced: boolean;
  /** False when a selector, or a kind that is switched off, may hide targets from this copy. */
  complete: boolean;
  targets: TargetTrust[];
}

/** The source ids that name its `ca.crt`. */
export function idsOf({ namespace, secret, certificate }: IssuedSecret): string[] {
  const ids = [sourceId('secret', { namespace, name: secret }, DEFAULT_KEY)];
  return certificate ? [...ids, sourceId('certificate', { namespace, name: certificate }, DEFAULT_KEY)] : ids;
}

function idsNamedBy(target: Target | undefined): string[] {
  if (!target?.kind.readByApiServer) return [];
  // A CRD that has not been fetched yet may well take a bundle.
  if (target.body && (target.body.slots.length === 0 || target.body.refusal)) return [];
  const sources = parseSources(target.annotations);
  return Array.isArray(sources) ? sources.map(({ id }) => id) : [];
}

export function trustOf(target: Target): TargetTrust {
  return { name: describe(target), trusted: trustedBy(target) };
}

/** The index's answer from a list of targets, for a command that reads them once. */
export function targetsNaming(secret: IssuedSecret, targets: readonly Target[]): Target[] {
  const ids = idsOf(secret);
  return targets.filter((target) => idsNamedBy(target).some((id) => ids.includes(id)));
}

/** Stands for one target through its versions. */
type TargetHolder = { readonly target: Target };

/**
 * It covers the four built-in kinds, where they take a bundle and read it from `ca.crt`. A ConfigMap is left out so
 * that a tenant cannot hold up a rotation, and a target that reads `tls.crt` can never hold a CA before it signs.
 */
export class TargetIndex {
  readonly #ids = new Map<TargetHolder, string[]>();
  readonly #targets = new Map<string, Set<TargetHolder>>();
  readonly #listeners = new Map<string, Set<() => void>>();
  #synced = false;
  #bundles?: (ids: string[]) => Omit<TargetsOfSecret, 'complete'>;

  constructor(private readonly complete: boolean) {}

  targetsOf(secret: IssuedSecret): TargetsOfSecret {
    const keys = new Set(idsOf(secret).flatMap((id) => [...(this.#targets.get(id) ?? [])]));
    const bundles = this.#bundles?.(idsOf(secret)) ?? { synced: true, targets: [] };
    const own = [...keys].map((key) => ({
      ...trustOf(key.target),
      ...((this.#ids.get(key)?.length ?? 0) > 1 && { hasOthers: true }),
    }));
    const targets = [...own, ...bundles.targets];
    return { synced: this.#synced && bundles.synced, complete: this.complete, targets };
  }

  /** Adds the Bundles that read any of these source ids. Call the result when their answer may have changed. */
  includeBundles(reading: (ids: string[]) => Omit<TargetsOfSecret, 'complete'>): (ids?: Iterable<string>) => void {
    this.#bundles = reading;
    return (ids = this.#listeners.keys()) => this.#notify(ids);
  }

  /** Calls back when that answer may have changed, until the signal aborts. */
  watch(secret: IssuedSecret, changed: () => void, signal: AbortSignal): void {
    const listener = (): void => changed();
    for (const id of idsOf(secret)) {
      addTo(this.#listeners, id, listener);
      onAbort(signal, () => removeFrom(this.#listeners, id, listener));
    }
  }

  /** `target` is the key's new version, or undefined when it is gone. */
  update(key: TargetHolder, target: Target | undefined): void {
    const [before, after] = [this.#ids.get(key) ?? [], idsNamedBy(target)];
    for (const id of before) removeFrom(this.#targets, id, key);
    for (const id of after) addTo(this.#targets, id, key);
    if (after.length > 0) this.#ids.set(key, after);
    else this.#ids.delete(key);
    this.#notify(new Set([...before, ...after]));
  }

  setSynced(synced: boolean): void {
    if (synced === this.#synced) return;
    this.#synced = synced;
    this.#notify(this.#listeners.keys());
  }

  #notify(ids: Iterable<string>): void {
    for (const id of ids) for (const listener of this.#listeners.get(id) ?? []) listener();
  }
}

function addTo<T>(sets: Map<string, Set<T>>, id: string, item: T): void {
  sets.set(id, (sets.get(id) ?? new Set<T>()).add(item));
}

function removeFrom<T>(sets: Map<string, Set<T>>, id: string, item: T): void {
  const set = sets.get(id);
  if (set?.delete(item) && set.size === 0) sets.delete(id);
}
