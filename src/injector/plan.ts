import { RETIRED } from '../base/annotations.ts';
import type { Problem } from '../base/problem.ts';
import { type BundleRule, nextBundle } from '../pki/bundle.ts';
import { type Certificate, distinct, isExpired, without } from '../pki/certificate.ts';
import type { Slot } from './targets/path.ts';
import { type Body, describe, heldBy, type Target } from './targets/target.ts';
import { count } from '../base/text.ts';
import { fit } from './fit.ts';
import { readRetired, type Retired, writeRetired } from './retention.ts';
import type { BundlePolicy } from './settings.ts';
import type { ResolvedSources } from './sources/resolve.ts';

export interface Write {
  slot: Slot;
  /** Slots that get equal bundles mostly share one array. */
  bundle: readonly Certificate[];
}

/** By a slot's JSON pointer: the SHA-256 of each leftover that the servers behind it are proven to do without. */
export type Released = ReadonlyMap<string, ReadonlySet<string>>;

export interface Rules extends BundlePolicy {
  released?: Released;
  /** Leftovers that leave at once, by SHA-256. */
  distrusted?: ReadonlySet<string>;
  /** Leftovers are trimmed to this many bytes, even where there seems to be more room. */
  trimTo?: number;
}

export interface Plan {
  /** Whether the target may be written at all. If not, it stays exactly as it is. */
  writable: boolean;
  /** The fields that are not right. */
  writes: Write[];
  /** What the retention annotation should be. */
  retired: string | undefined;
  /** What the annotation of origins should be. */
  origins?: string;
  problem?: Problem;
  /** With writes: what the bundles will take, whether leftovers remain in them, and how many had to go to fit. */
  size?: { bytes: number; canTrim: boolean; trimmed: number };
  /** When the passing of time alone next changes the plan. */
  recheckAt?: number;
}

/** A plan that leaves the target as it is. */
export function leave({ annotations }: Target, problem?: Problem): Plan {
  return { writable: false, writes: [], retired: annotations[RETIRED], problem };
}

/** The certificates that any of the fields holds once the plan is carried out. */
export function heldAfter({ slots }: Body, { writes }: Plan): Certificate[] {
  const written = new Map(writes.map(({ slot, bundle }) => [slot, bundle]));
  return distinct([...new Set(slots.map((slot) => written.get(slot) ?? slot.field.certificates))].flat());
}

/** While no source gives anything, only distrust changes a field, and only one that it leaves with a usable certificate. */
function distrustAlone({ slots }: Body, { distrusted }: Rules, now: number): Write[] {
  return slots.flatMap((slot) => {
    const { certificates } = slot.field;
    const bundle = certificates.filter(({ sha256 }) => !distrusted?.has(sha256));
    return bundle.length < certificates.length && bundle.some((each) => !isExpired(each, now))
      ? [{ slot, bundle }]
      : [];
  });
}

/** When each unexpired certificate that the sources no longer give left them. */
function retire(target: Target, leftovers: Certificate[], partial: boolean, now: number): Retired {
  const stored = readRetired(target.annotations[RETIRED], now);
  const retired: Retired = new Map();
  for (const { sha256 } of leftovers) {
    // In a partial read, a certificate that is missing may not have left.
    const since = stored.get(sha256) ?? (partial ? undefined : now);
    if (since !== undefined) retired.set(sha256, since);
  }
  return retired;
}

/** What each slot is to hold, and the slots that do not hold it yet. */
function bundlesFor(
  slots: readonly Slot[],
  wanted: readonly Certificate[],
  rule: BundleRule,
  released: Released | undefined,
): { bundles: Map<Slot, readonly Certificate[]>; writes: Write[] } {
  const shared = new Map(
    [...new Set(slots.map(({ field }) => field))].map((field) => [field, nextBundle(field, wanted, rule)]),
  );
  const nextOf = ({ field, pointer }: Slot): Certificate[] | undefined => {
    const gone = released?.get(pointer);
    if (!gone || rule.mode !== 'merge') return shared.get(field);
    return nextBundle(field, wanted, { mode: 'merge', stays: (each) => !gone.has(each.sha256) && rule.stays(each) });
  };
  const next = new Map(slots.map((slot) => [slot, nextOf(slot)]));
  return {
    bundles: new Map(slots.map((slot) => [slot, next.get(slot) ?? slot.field.certificates])),
    writes: slots.flatMap((slot) => {
      const bundle = next.get(slot);
      return bundle ? [{ slot, bundle }] : [];
    }),
  };
}

function tooLarge(target: Target, { slots, room }: Body, bytes: number, blockedBy: Problem | undefined): Problem {
  const kib = (size: number): string => `${Math.max(0, Math.round(size / 1024))} KiB`;
  const need = `the object would be too large, as ${count(slots.length, 'field')} would take ${kib(bytes)} where there is room for ${kib(room)}`;
  const fix = blockedBy
    ? `Old certificates can leave only once every source can be read: ${blockedBy.message}`
    : 'Use a source with fewer certificates.';
  return { reason: 'NotInjectable', message: `${describe(target)} cannot take the bundle: ${need}. ${fix}` };
}

/** What a target's fields should hold. Pure. */
export function plan(target: Target, body: Body, resolved: ResolvedSources, rules: Rules, now: number): Plan {
  const { slots, refusal, room } = body;
  const { partial } = resolved;
  const unexpired = (certificate: Certificate): boolean => !isExpired(certificate, now);
  const wanted = target.kind.keepsExpired ? resolved.certificates : resolved.certificates.filter(unexpired);
  const refused: Problem | undefined = refusal
    ? { reason: 'NotInjectable', message: `${describe(target)} ${refusal}` }
    : undefined;
  if (refused && (wanted.length === 0 || slots.length === 0)) return leave(target, resolved.problem ?? refused);
  if (wanted.length === 0) {
    const writes = rules.distrusted?.size ? distrustAlone(body, rules, now) : [];
    return { ...leave(target, resolved.problem), writable: writes.length > 0, writes };
  }

  const leftovers = without(heldBy({ body }), wanted).filter(unexpired);
  const retain = rules.rotation === 'merge' ? rules.retain : undefined;
  const retired: Retired = retain === undefined ? new Map<string, number>() : retire(target, leftovers, partial, now);
  const removable = partial ? [] : leftovers;
  const dropAt = new Map(partial ? [] : [...retired].map(([sha256, since]) => [sha256, since + (retain ?? 0)]));
  const dropped = new Set(
    leftovers
      .map(({ sha256 }) => sha256)
      .filter((sha256) => rules.distrusted?.has(sha256) || now >= (dropAt.get(sha256) ?? Infinity)),
  );
  const rule: BundleRule =
    rules.rotation === 'replace' && !partial
      ? { mode: 'replace' }
      : {
          mode: 'merge',
          stays: (certificate) => (partial || unexpired(certificate)) && !dropped.has(certificate.sha256),
        };
  const recheckAt = [...[...wanted, ...leftovers].map(({ notAfter }) => notAfter + 1), ...dropAt.values()]
    .filter((time) => time > now)
    .reduce((earliest, time) => Math.min(earliest, time), Infinity);

  // Whoever has set `retain` has said how long a leftover stays.
  const released = partial || retain !== undefined ? undefined : rules.released;
  const untrimmed = bundlesFor(slots, wanted, rule, released);
  let { writes } = untrimmed;
  // An object that cannot be written has no problem while it holds the right bundle.
  if (refused) return { ...leave(target, writes.length > 0 ? refused : resolved.problem), recheckAt };
  let size: Plan['size'];
  if (writes.length > 0) {
    // A merge appends, so the leftovers that were injected first come first.
    const { bytes, trimmed } = fit(target.kind, untrimmed.bundles, removable, Math.min(room, rules.trimTo ?? room));
    if (bytes > room)
      return {
        ...leave(target, tooLarge(target, body, bytes, partial && leftovers.length > 0 ? resolved.problem : undefined)),
        recheckAt,
      };
    for (const { sha256 } of trimmed) dropped.add(sha256);
    if (trimmed.length > 0) ({ writes } = bundlesFor(slots, wanted, rule, released));
    size = { bytes, canTrim: rule.mode === 'merge' && dropped.size < removable.length, trimmed: trimmed.length };
  }
  const remembered = new Map([...retired].filter(([sha256]) => !dropped.has(sha256)));
  return { writable: true, writes, retired: writeRetired(remembered), problem: resolved.problem, size, recheckAt };
}
