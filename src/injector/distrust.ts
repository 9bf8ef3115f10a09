// `cainjector/distrust`: certificates that are to leave a bundle at once.
import { DISTRUST } from '../base/annotations.ts';
import type { Problem } from '../base/problem.ts';
import { quote } from '../base/text.ts';
import type { Certificate } from '../pki/certificate.ts';
import type { Giving, Origins } from './origins.ts';

export interface Distrust {
  /** Lower-case hex. */
  fingerprints: string[];
  /** What is wrong with the annotation. It completes a sentence about the object. The valid entries still count. */
  error?: string;
  /** It is on a Secret of our own issuers, which take these certificates out of its `ca.crt` by themselves. */
  forIssuer?: boolean;
}

interface Distrusting extends Giving {
  distrust?: Distrust;
}

export const MAX_DISTRUSTED = 200;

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

function lists({ distrust }: Distrusting, sha256: string): boolean {
  return distrust?.fingerprints.includes(sha256) === true;
}

/** The sources that may have given a certificate: all of them, unless the record names some and they are still there. */
function givers(sha256: string, results: readonly Distrusting[], origins: Origins | undefined): readonly Distrusting[] {
  const ids = origins?.get(sha256) ?? [];
  const known = results.filter(({ source }) => ids.includes(source.id));
  return known.length > 0 && known.length === ids.length ? known : results;
}

function listedBy(own: Distrust | undefined, results: readonly Distrusting[]): Set<string> {
  return new Set([own, ...results.map(({ distrust }) => distrust)].flatMap((each) => each?.fingerprints ?? []));
}

/** A certificate is dropped if the target distrusts it, or if every source that gave it does. */
export function distrusted(
  own: Distrust | undefined,
  results: readonly Distrusting[],
  origins: Origins | undefined,
): Set<string> {
  const isDropped = (sha256: string): boolean =>
    own?.fingerprints.includes(sha256) || givers(sha256, results, origins).every((each) => lists(each, sha256));
  return new Set([...listedBy(own, results)].filter(isDropped));
}

function whyKept(
  sha256: string,
  own: Distrust | undefined,
  results: readonly Distrusting[],
  origins: Origins | undefined,
): string | undefined {
  const giving = results.filter(({ certificates }) => certificates.some((each) => each.sha256 === sha256));
  const lasting = giving.find((each) => !(each.distrust?.forIssuer && lists(each, sha256)));
  if (lasting) return `the source ${lasting.source.id} still gives it. Take it out there`;
  if (giving.length > 0) return undefined;
  const other = givers(sha256, results, origins).find((each) => !lists(each, sha256));
  if (other && !own?.fingerprints.includes(sha256)) {
    const fix = `If no server needs it, annotate the target itself with ${DISTRUST}=${sha256}`;
    return `it may have come from the source ${other.source.id}, which does not distrust it. ${fix}`;
  }
  return 'no source gives a CA to take its place. Give the target one that does';
}

/** Says why the first distrusted certificate that a target is to keep cannot leave. */
export function stillTrusted(
  what: string,
  kept: readonly Certificate[],
  {
    own,
    results,
    origins,
  }: { own: Distrust | undefined; results: readonly Distrusting[]; origins: Origins | undefined },
): Problem | undefined {
  const listed = listedBy(own, results);
  for (const { sha256, subject } of kept.filter((each) => listed.has(each.sha256))) {
    const why = whyKept(sha256, own, results, origins);
    const message = `${what} still trusts ${quote(subject)}, which ${DISTRUST} lists, because ${why}.`;
    if (why) return { reason: 'StillTrusted', message };
  }
  return undefined;
}
