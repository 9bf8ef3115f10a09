// Whether the injector can give an annotated object its bundle, and has.
import { describe, isBare } from '../../injector/targets/target.ts';
import { keyOf } from '../../kube/names.ts';
import type { Facts } from '../facts.ts';
import { finding, type Finding } from '../finding.ts';
import type { InjectionResult } from '../injection/assess.ts';
import { longestLived } from '../../pki/certificate.ts';
import { annotationPointer, type Subject } from '../subject.ts';
import { expiresSoon } from './expiry.ts';
import { unissuedSecrets } from './issuers.ts';

/** What the status adds to the problems of single sources. Only a cluster can lag. */
function lag(subject: Subject, { status, problems, own }: InjectionResult): Finding[] {
  const { reason, message, bare } = status;
  if (reason === 'NotChecked') {
    const empty = `${describe(subject)} holds no bundle. See the controller's Events on it, and whether the controller runs.`;
    const unexplained = bare && !own && problems.length === 0 && !subject.body.refusal;
    return [finding('info', reason, message), ...(unexplained ? [finding('error', 'Pending', empty)] : [])];
  }
  const reported = own !== undefined || problems.some(({ problem }) => problem.message === message);
  if (reason === '' || reported) return [];
  return [finding(reason === 'Pending' && !bare ? 'warning' : 'error', reason, message)];
}

export function injection(facts: Facts): Finding[] {
  const { subject, injection: result, sources, now } = facts;
  if (!result) return [];
  const { body, servers } = subject;
  // With no certificates to write, the plan does not get as far as the object's refusal.
  const refused = body.refusal && isBare(subject);
  const own =
    result.own ?? (refused ? { reason: 'NotInjectable', message: `${describe(subject)} ${body.refusal}` } : undefined);
  // The issuer's finding has the true cause. The source's advice, to create or annotate the Secret, would be wrong.
  const unissued = unissuedSecrets(facts);
  const explained = new Set(
    sources.flatMap(({ source, secret }) => (secret && unissued.has(keyOf(secret)) ? [source.id] : [])),
  );
  const pointer = annotationPointer(subject);
  return [
    ...(own ? [finding('error', own.reason, own.message, pointer)] : []),
    ...result.problems
      .filter(({ source }) => !explained.has(source.id))
      .map(({ source, problem: { reason, message } }) =>
        finding(facts.provisional?.has(source.id) ? 'warning' : 'error', reason, message, pointer),
      ),
    ...(facts.is === 'cluster' ? lag(subject, result) : []),
    // Where there is a server, the CA that signs for it is judged instead.
    ...(servers.length === 0
      ? expiresSoon('The last CA of its sources', longestLived(result.status.certificates), now)
      : []),
  ];
}
