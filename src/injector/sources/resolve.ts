import { ALLOW_INJECTION } from '../../base/annotations.ts';
import type { Problem } from '../../base/problem.ts';
import type { NamespacedName } from '../../kube/names.ts';
import { type Certificate, distinct, isExpired } from '../../pki/certificate.ts';
import type { Get } from '../../runtime/watches.ts';
import type { Distrust } from '../distrust.ts';
import type { Target } from '../targets/target.ts';
import { applyGoRules } from './go-rules.ts';
import { type ReadResult, type Source, type SourceSettings, unusable } from './source.ts';

/** What one source gives to one target. */
export interface SourceResult {
  source: Source;
  /** Expired ones included. */
  certificates: readonly Certificate[];
  /** The source is unusable or damaged, so a certificate that is missing here may still be wanted. */
  partial: boolean;
  problem?: Problem;
  /** The Secret that was read. */
  secret?: NamespacedName;
  distrust?: Distrust;
  /** Why this process could not read the source, though another might. Never to be shown to a tenant. */
  unread?: Problem;
}

/** What a target's sources give, taken together. */
export interface ResolvedSources extends Pick<SourceResult, 'certificates' | 'partial' | 'problem'> {
  results: SourceResult[];
}

type Answered = Exclude<ReadResult, { is: 'pending' }>;

/** Until the source opts in, every answer is the same one, so a tenant cannot learn what exists in other namespaces. */
function checkAccess(read: Answered, source: Source, from: string | undefined): Answered {
  if (!from || !source.object || source.object.namespace === from || read.shared) return read;
  return unusable(
    'SourceNotAllowed',
    'A source in another namespace cannot be read from here. It must exist, the controller must be allowed to read it, ' +
      `and the Secret or ConfigMap that holds its data needs the annotation ${ALLOW_INJECTION}: "true".`,
  );
}

/** `getForGo` is given when Go's rules apply. Undefined while those wait for the server's version. */
function validate(read: Answered, now: number, getForGo: Get | undefined): Omit<SourceResult, 'source'> | undefined {
  if (read.is === 'unusable') {
    const { problem } = read;
    // A source that may not be read has no say. One that was emptied has.
    const distrust = problem.reason === 'SourceEmpty' ? read.distrust : undefined;
    return { certificates: [], partial: true, problem, distrust };
  }
  const { what, data, secret, distrust } = read;
  const { certificates, error, damaged } = data;
  const unexpired = certificates.filter((certificate) => !isExpired(certificate, now));
  const verdict = getForGo && applyGoRules(what, unexpired, getForGo);
  if (verdict === 'pending') return undefined;
  const found = {
    certificates: verdict?.inject === false ? [] : certificates,
    secret,
    distrust,
    partial: damaged || unexpired.length === 0 || verdict !== undefined,
  };
  if (verdict?.problem) return { ...found, problem: verdict.problem };
  if (error) return { ...found, problem: { reason: 'SourceInvalid', message: `${what} ${error}.` } };
  if (unexpired.length > 0) return { ...found, problem: read.annotationProblem };
  if (certificates.length === 0)
    return { ...found, problem: { reason: 'SourceEmpty', message: `${what} is empty. Put the CA there.` } };
  const last = new Date(Math.max(...certificates.map(({ notAfter }) => notAfter))).toISOString();
  const message = `${what} holds only expired certificates; the last one expired at ${last}. Renew the CA.`;
  return { ...found, problem: { reason: 'SourceExpired', message } };
}

/** A denied or failed read, or a file that is not on this machine, is the reader's problem and not the source's. */
function whyUnread(read: Answered, source: Source): Problem | undefined {
  if (read.is !== 'unusable') return undefined;
  const { reason } = read.problem;
  const isLocal = source.kind === 'file' || source.kind === 'apiserver';
  return isLocal || reason === 'SourceForbidden' || reason === 'WriteFailed' ? read.problem : undefined;
}

/** Reads a target's sources. Undefined until all have answered. */
export function resolveSources(
  sources: readonly Source[],
  { namespace, kind }: Pick<Target, 'namespace' | 'kind'>,
  get: Get,
  settings: SourceSettings,
  now: number,
): ResolvedSources | undefined {
  const expiredBy = kind.keepsExpired ? -Infinity : now;
  const results = sources.flatMap((source): SourceResult[] => {
    const read = source.read(get, settings);
    if (read.is === 'pending') return [];
    const result = validate(checkAccess(read, source, namespace), expiredBy, kind.readByApiServer ? get : undefined);
    return result ? [{ source, ...result, unread: whyUnread(read, source) }] : [];
  });
  if (results.length < sources.length) return undefined;
  const bundles = [...new Set(results.map(({ certificates }) => certificates))];
  return {
    results,
    certificates: bundles.length === 1 && bundles[0] ? bundles[0] : distinct(bundles.flat()),
    partial: results.some(({ partial }) => partial),
    problem: results.find(({ problem }) => problem)?.problem,
  };
}
