import { ALLOW_INJECTION } from '../../base/annotations.ts';
import type { Problem } from '../../base/problem.ts';
import type { NamespacedName } from '../../kube/names.ts';
import { type Certificate, distinct, isExpired } from '../../pki/certificate.ts';
import { type Get, type Reading, type Source, type SourceSettings, unusable } from './source.ts';

/** What a target's sources give, taken together. */
export interface ResolvedSources {
  /** The union, in order. Expired certificates are among them. */
  certificates: Certificate[];
  /** A source is unusable or damaged, so a certificate that is missing here may still be wanted. */
  partial: boolean;
  /** That of the first source that has one. */
  problem?: Problem;
  /** The Secrets that were read. */
  secrets: NamespacedName[];
  /** The sources that this process could not get at, though another might. Never to be shown to a tenant. */
  unseen: Unseen[];
}

export interface Unseen {
  source: Source;
  problem: Problem;
}

type Answered = Exclude<Reading, { is: 'pending' }>;

/** Until the data's holder opts in, every answer is the same one, so a tenant cannot learn what exists elsewhere. */
function guard(reading: Answered, source: Source, from: string | undefined): Answered {
  if (!from || !source.object || source.object.namespace === from || reading.shared) return reading;
  return unusable(
    'SourceNotAllowed',
    'A source in another namespace cannot be read from here. It must exist, the controller must be allowed to read it, ' +
      `and the Secret or ConfigMap that holds its data needs the annotation ${ALLOW_INJECTION}: "true".`,
  );
}

function judge(reading: Answered, now: number): Omit<ResolvedSources, 'secrets' | 'unseen'> {
  if (reading.is === 'unusable') return { certificates: [], partial: true, problem: reading.problem };
  const { what, data } = reading;
  const { certificates, error, damaged } = data;
  const usable = certificates.some((certificate) => !isExpired(certificate, now));
  const found = { certificates, partial: damaged || !usable };
  if (error) return { ...found, problem: { reason: 'SourceInvalid', message: `${what} ${error}.` } };
  if (usable) return found;
  if (certificates.length === 0)
    return { ...found, problem: { reason: 'SourceEmpty', message: `${what} is empty. Put the CA there.` } };
  const last = new Date(Math.max(...certificates.map(({ notAfter }) => notAfter))).toISOString();
  const message = `${what} holds only expired certificates; the last one expired at ${last}. Renew the CA.`;
  return { ...found, problem: { reason: 'SourceExpired', message } };
}

/** A denied or failed read, or a file that is not on this machine, says more of the reader than of the source. */
function unseenOf(reading: Answered, source: Source): Unseen[] {
  if (reading.is !== 'unusable') return [];
  const { problem } = reading;
  const unseen = !source.object || problem.reason === 'SourceForbidden' || problem.reason === 'WriteFailed';
  return unseen ? [{ source, problem }] : [];
}

/** Reads the sources for a target in the namespace `from`, if it has one. Undefined until all have answered. */
export function resolveSources(
  sources: readonly Source[],
  from: string | undefined,
  look: Get,
  settings: SourceSettings,
  now: number,
): ResolvedSources | undefined {
  const unseen: Unseen[] = [];
  const readings = sources.flatMap((source) => {
    const reading = source.read(look, settings);
    if (reading.is === 'pending') return [];
    unseen.push(...unseenOf(reading, source));
    return [guard(reading, source, from)];
  });
  if (readings.length < sources.length) return undefined;
  const judged = readings.map((reading) => judge(reading, now));
  return {
    certificates: distinct(judged.flatMap(({ certificates }) => certificates)),
    partial: judged.some(({ partial }) => partial),
    problem: judged.find(({ problem }) => problem)?.problem,
    secrets: readings.flatMap((reading) => (reading.is === 'read' && reading.secret ? [reading.secret] : [])),
    unseen,
  };
}
