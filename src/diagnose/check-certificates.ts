// What is wrong with a cluster's Certificates, issuers and annotated Ingresses, whether or not a target names them.
import { excludedBy } from '../injector/sources/scope.ts';
import { hasOurWebhook, unansweredRequests } from './certificates/requests.ts';
import {
  ByName,
  clusterLister,
  findingAbout,
  issuersIn,
  objectsIn,
  type Survey,
  takeSurvey,
} from './certificates/survey.ts';
import { certificateFinding, type IssuerSetup, unservedIngresses, unusedIssuers } from './certificates/verdicts.ts';
import type { ClusterContext } from './context.ts';
import { excerpt, type Severity } from './finding.ts';
import type { CheckReport, ReportedFinding } from './report.ts';
import { readPause } from './standby.ts';

export interface CertificateCheckOptions extends IssuerSetup {
  certManagerLeaseNamespace: string;
  /** The Certificates that a target depends on, by key, and whether that target has an error. */
  covered: ReadonlyMap<string, boolean>;
}

function undecodable(survey: Survey): ReportedFinding[] {
  return [...survey.certificates.all, ...issuersIn(survey)].flatMap(({ about, undecodable: why, ignored }) => {
    if (!why || ignored.includes('Undecodable')) return [];
    const message =
      `${why}. Until that is corrected, or the object deleted, every Go program that lists ${about.kind}s here cannot start: ` +
      'cert-manager, and each operator that watches them.';
    return [findingAbout(about, 'error', 'Undecodable', message)];
  });
}

/** No annotation silences it: whoever wrote the object may not hide that it could pose as someone else. */
function notPermitted({ certificates }: Survey): ReportedFinding[] {
  return certificates.all.flatMap(({ about, permitted }) =>
    permitted?.status === false ? [findingAbout(about, 'warning', 'NotPermitted', excerpt(permitted.message))] : [],
  );
}

export async function checkCertificates(
  context: ClusterContext,
  options: CertificateCheckOptions,
): Promise<Pick<CheckReport, 'findings' | 'objects'>> {
  const { scope } = context.settings;
  const lister = clusterLister(context);
  const servesRequests = options.certificateRequests || (await hasOurWebhook(context));
  const found = await takeSurvey(lister, options.ingress, servesRequests);
  // A copy that is kept to some names has those Certificates alone.
  const named = new ByName(found.certificates.all.filter((certificate) => !excludedBy(scope, certificate)));
  const survey = scope.onlySources.length > 0 ? { ...found, certificates: named, ingresses: [], misspelt: [] } : found;
  const pause = survey.certificates.all.length > 0 && (await readPause(context, options.certManagerLeaseNamespace));
  const builtIn = options.certificateIssuer && !pause;

  const isTold = (key: string, severity: Severity): boolean =>
    severity === 'error' ? options.covered.get(key) === true : options.covered.has(key);
  const unissued = survey.certificates.all.flatMap((certificate) => {
    const { about, ignored } = certificate;
    const problem = !certificate.undecodable && certificateFinding(certificate, survey, builtIn, context.clock.now());
    if (!problem || ignored.includes(problem.code) || isTold(about.name, problem.severity)) return [];
    return [findingAbout(about, problem.severity, problem.code, problem.message)];
  });
  const standingBy = (why: string): ReportedFinding =>
    findingAbout(
      { kind: 'Certificate', name: '*' },
      'info',
      'StandingBy',
      `The built-in issuer, where it is on, stands by: ${why}`,
    );
  const findings = [
    ...undecodable(survey),
    ...unissued,
    ...(servesRequests ? await unansweredRequests(lister, context.clock.now()) : []),
    ...(scope.onlySources.length > 0 ? [] : unusedIssuers(survey, builtIn)),
    ...unservedIngresses(survey, { ...options, certificateIssuer: builtIn }),
    // That condition is ours, and nobody keeps it up to date while we stand by.
    ...(pause ? [standingBy(pause.message)] : notPermitted(survey)),
    ...lister.unlisted,
  ];
  return { findings, objects: objectsIn(survey) };
}
