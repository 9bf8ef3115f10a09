// `cainjector/distrust`: certificates that are to leave a bundle at once.
import { DISTRUST } from '../base/annotations.ts';
import type { Problem } from '../base/problem.ts';
import { quote } from '../base/text.ts';
import type { Certificate } from '../pki/certificate.ts';

export interface Distrust {
  /** Lower-case hex. */
  fingerprints: string[];
  /** What is wrong with the annotation. It completes a sentence about the object. The valid entries still count. */
  error?: string;
}

/** For each certificate in a bundle, the id of the only source that has given it; null when that is not known. */
export type Origins = ReadonlyMap<string, string | null>;

interface Giving {
  source: { id: string };
  certificates: readonly Certificate[];
  distrust?: Distrust;
}

export const MAX_DISTRUSTED = 200;
/** Origins are kept for each target, so they are not kept for a large bundle. */
const MAX_ORIGINS = 100;

/** Reads a SHA-256 as `status` prints it, or as `openssl x509 -fingerprint -sha256` does. */
export function parseFingerprint(text: string): string | undefined {
  const hex = text
    .trim()
    .replace(/^sha256(:| fingerprint=)/i, '')
    .replaceAll(':', '');
  return /^[0-9a-f]{64}$/i.test(hex) ? Buffer.from(hex, 'hex').toString('hex') : undefined;
}

export function parseDistrust(value: string | undefined): Distrust | undefined {
  if (value === undefined) return undefined;
  const entries = value
    .replace(/sha256 fingerprint=/gi, '')
    .split(/[,\s]+/)
    .filter(Boolean);
  const parsed = entries.slice(0, MAX_DISTRUSTED).map(parseFingerprint);
  const fingerprints = [...new Set(parsed.flatMap((fingerprint) => fingerprint ?? []))];
  const invalid = entries[parsed.indexOf(undefined)];
  if (invalid !== undefined) {
    const fix = 'Each entry must be the SHA-256 of a certificate, as "openssl x509 -fingerprint -sha256" prints it';
    return { fingerprints, error: `has ${quote(invalid)} in the annotation ${DISTRUST}. ${fix}` };
  }
  if (entries.length <= MAX_DISTRUSTED) return { fingerprints };
  const fix = 'Remove those that no target holds any more';
  return { fingerprints, error: `has more than ${MAX_DISTRUSTED} entries in the annotation ${DISTRUST}. ${fix}` };
}

export function distrustProblem(what: string, distrust: Distrust | undefined): Problem | undefined {
  return distrust?.error ? { reason: 'InvalidAnnotation', message: `${what} ${distrust.error}.` } : undefined;
}

/** The origins after this reading of the sources. A certificate that was already a leftover has none. */
export function nextOrigins(
  before: Origins | undefined,
  results: readonly Giving[],
  held: readonly Certificate[],
): Origins | undefined {
  if (
    results.length < 2 ||
    [held, ...results.map(({ certificates }) => certificates)].some(({ length }) => length > MAX_ORIGINS)
  )
    return undefined;
  const origins = new Map<string, string | null>();
  for (const { source, certificates } of results) {
    for (const { sha256 } of certificates) {
      const known = origins.has(sha256) ? null : before?.get(sha256);
      origins.set(sha256, known === undefined || known === source.id ? source.id : null);
    }
  }
  for (const { sha256 } of held) if (!origins.has(sha256)) origins.set(sha256, before?.get(sha256) ?? null);
  return origins.size <= MAX_ORIGINS ? origins : undefined;
}

/** A certificate is dropped if the target distrusts it, if all its sources do, or if the only source that gave it does. */
export function distrusted(
  own: Distrust | undefined,
  results: readonly Giving[],
  origins: Origins | undefined,
): Set<string> {
  const all = new Set(own?.fingerprints);
  const votes = new Map<string, number>();
  for (const { source, distrust } of results) {
    for (const sha256 of distrust?.fingerprints ?? []) {
      votes.set(sha256, (votes.get(sha256) ?? 0) + 1);
      if (votes.get(sha256) === results.length || origins?.get(sha256) === source.id) all.add(sha256);
    }
  }
  return all;
}
