import { RETIRED } from '../base/annotations.ts';
import type { Problem } from '../base/problem.ts';
import { type BundleRule, nextBundle } from '../pki/bundle.ts';
import { type Certificate, distinct, isExpired, without } from '../pki/certificate.ts';
import type { Slot } from './targets/path.ts';
import { type Body, describe, type Target } from './targets/target.ts';
import { readRetired, type Retired, writeRetired } from './retention.ts';
import type { BundlePolicy } from './settings.ts';
import type { ResolvedSources } from './sources/resolve.ts';

export interface Write {
  slot: Slot;
  bundle: Certificate[];
}

export interface Plan {
  /** Whether the target may be written at all. If not, it stays exactly as it is. */
  writable: boolean;
  /** The fields that are not right. */
  writes: Write[];
  /** What the retention annotation should be. */
  retired: string | undefined;
  problem?: Problem;
  /** When the passing of time alone next changes the plan. */
  recheckAt?: number;
}

/** A plan that leaves the target as it is. */
export function leave({ annotations }: Target, problem?: Problem): Plan {
  return { writable: false, writes: [], retired: annotations[RETIRED], problem };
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

/** What a target's fields should hold. Pure. */
export function plan(
  target: Target,
  { slots, refusal }: Body,
  resolved: ResolvedSources,
  policy: BundlePolicy,
  now: number,
): Plan {
  const unexpired = (certificate: Certificate): boolean => !isExpired(certificate, now);
  const wanted = resolved.certificates.filter(unexpired);
  const refused: Problem | undefined = refusal
    ? { reason: 'NotInjectable', message: `${describe(target)} ${refusal}` }
    : undefined;
  if (wanted.length === 0 || (refused && slots.length === 0)) return leave(target, resolved.problem ?? refused);

  const present = distinct(slots.flatMap(({ field }) => field.certificates));
  const leftovers = without(present, wanted).filter(unexpired);
  const retain = policy.rotation === 'merge' ? policy.retain : undefined;
  const retired: Retired =
    retain === undefined ? new Map<string, number>() : retire(target, leftovers, resolved.partial, now);
  const dropAt = new Map(
    resolved.partial ? [] : [...retired].map(([sha256, since]) => [sha256, since + (retain ?? 0)]),
  );
  const dropped = (sha256: string): boolean => now >= (dropAt.get(sha256) ?? Infinity);

  const rule: BundleRule =
    policy.rotation === 'replace' && !resolved.partial
      ? { mode: 'replace' }
      : {
          mode: 'merge',
          stays: (certificate) => resolved.partial || (unexpired(certificate) && !dropped(certificate.sha256)),
        };
  const writes = slots.flatMap((slot) => {
    const bundle = nextBundle(slot.field, wanted, rule);
    return bundle ? [{ slot, bundle }] : [];
  });

  const recheckAt = [...[...wanted, ...leftovers].map(({ notAfter }) => notAfter + 1), ...dropAt.values()]
    .filter((time) => time > now)
    .reduce((earliest, time) => Math.min(earliest, time));
  // An object that cannot be written is no trouble while it holds the right bundle.
  if (refused) return { ...leave(target, writes.length > 0 ? refused : resolved.problem), recheckAt };
  const remembered = new Map([...retired].filter(([sha256]) => !dropped(sha256)));
  return { writable: true, writes, retired: writeRetired(remembered), problem: resolved.problem, recheckAt };
}
