// The `cainjector/origins` annotation of a target with several sources: which of them gave each certificate.
// {"version":1,"from":{"<id of a source>":["<sha256 of the DER>"]}}
import { at, isRecord, parseJson } from '../base/json.ts';
import type { Certificate } from '../pki/certificate.ts';

/** The ids of all the sources that have given a certificate, by its SHA-256. One of unknown origin has no entry. */
export type Origins = ReadonlyMap<string, readonly string[]>;

/** What one source gives. */
export interface Giving {
  source: { id: string };
  certificates: readonly Certificate[];
}

const FORMAT_VERSION = 1;
/** The record lists this many fingerprints at most, and none of a larger source, such as the public roots. */
const MAX_RECORDED = 100;

/** Undefined if there is no record. A damaged one knows no origin. */
function readOrigins(text: string | undefined): Origins | undefined {
  if (text === undefined) return undefined;
  const stored = parseJson(text);
  const from = at(stored, 'version') === FORMAT_VERSION ? at(stored, 'from') : undefined;
  const origins = new Map<string, string[]>();
  for (const [id, list] of Object.entries(isRecord(from) ? from : {}))
    for (const sha256 of Array.isArray(list) ? new Set(list.map(String)) : [])
      origins.set(sha256, [...(origins.get(sha256) ?? []), id]);
  return origins;
}

/** The record with this reading of the sources added. To give a certificate of unknown origin does not make it one's own. */
export function nextOrigins(
  text: string | undefined,
  results: readonly Giving[],
  held: readonly Certificate[],
): Origins {
  const before = readOrigins(text);
  const origins = new Map<string, readonly string[]>();
  const unknown = new Set<string>();
  for (const { sha256 } of before ? held : []) {
    const ids = before?.get(sha256);
    if (ids) origins.set(sha256, ids);
    else unknown.add(sha256);
  }
  for (const { source, certificates } of results) {
    for (const { sha256 } of certificates) {
      if (certificates.length > MAX_RECORDED) unknown.add(sha256);
      else origins.set(sha256, [...new Set([...(origins.get(sha256) ?? []), source.id])]);
    }
  }
  for (const sha256 of unknown) origins.delete(sha256);
  return origins;
}

/** The record for a target that holds these certificates, oldest first. Equal states give equal text. */
export function writeOrigins(origins: Origins, held: readonly Certificate[]): string {
  const from = new Map<string, string[]>();
  let room = MAX_RECORDED;
  for (const { sha256 } of held.toReversed()) {
    const ids = origins.get(sha256) ?? [];
    if (ids.length > room) continue;
    room -= ids.length;
    for (const id of ids) from.set(id, [...(from.get(id) ?? []), sha256].sort());
  }
  return JSON.stringify({ version: FORMAT_VERSION, from: Object.fromEntries([...from].sort()) });
}
