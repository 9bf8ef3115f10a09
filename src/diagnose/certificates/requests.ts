// CertificateRequests: those that get no answer, and what a move from cert-manager needs for them.
import { GROUP, isExternal, type IssuerRef, issuerRefOf } from '../../api/certificate.ts';
import { CERTIFICATE_REQUESTS, isFinal, progressOf } from '../../api/certificate-request.ts';
import { isOurWebhook } from '../../api/cert-manager.ts';
import { issuerNameOf } from '../../api/issuer.ts';
import { conditionOf } from '../../api/status.ts';
import { CERTIFICATE_NAME } from '../../base/annotations.ts';
import { MINUTE } from '../../base/clock.ts';
import { quote, timestamp } from '../../base/text.ts';
import { VALIDATING_WEBHOOKS } from '../../injector/targets/kinds.ts';
import { lookUp } from '../../kube/watch/lister-watcher.ts';
import type { ClusterContext } from '../context.ts';
import { codeFor, excerpt, ignoredBy } from '../finding.ts';
import type { ReportedFinding } from '../report.ts';
import { type About, findingAbout, type KindLister, type Survey } from './survey.ts';

const MAX_WAIT = 15 * MINUTE;
const OWN_SIGNERS = [`issuers.${GROUP}/*`, `clusterissuers.${GROUP}/*`];

export function needsRequests(about: About, what: string): ReportedFinding {
  return findingAbout(
    about,
    'info',
    'NeedsRequests',
    `${what}, which cainjector serves with certificateRequests.enabled.`,
  );
}

/** Whether the webhook that comes with --enable-certificate-requests is installed. */
export async function hasOurWebhook(context: ClusterContext): Promise<boolean> {
  const found = await lookUp(
    context,
    { resource: VALIDATING_WEBHOOKS.resource },
    (each) => isOurWebhook(each) || undefined,
  );
  return !(found instanceof Error) && found.length > 0;
}

export async function unansweredRequests(lister: KindLister, now: number): Promise<ReportedFinding[]> {
  const found = await lister.list('CertificateRequest', CERTIFICATE_REQUESTS, (object, about) => {
    const { creationTimestamp = '', annotations } = object.metadata;
    const [{ phase, says }, since] = [progressOf(object), Date.parse(creationTimestamp)];
    if (isFinal({ phase }) || now < since + MAX_WAIT || ignoredBy(annotations).includes('RequestWaiting'))
      return undefined;
    const issuer = `its issuer ${quote(issuerRefOf(object.spec).name)}`;
    const cause =
      phase === 'unapproved'
        ? `approval. Add ${issuer} to --approve-signer-names, see that your approver has a policy for it, or run "cmctl approve".`
        : `${issuer}${says ? `: ${excerpt(says)}` : ". See that the issuer's controller runs."}`;
    return findingAbout(about, 'warning', 'RequestWaiting', `Since ${timestamp(since)} it has waited for ${cause}`);
  });
  return found ?? [];
}

export interface RequestSurvey {
  /** Those that are for no Certificate: one for each namespace and issuer. */
  direct: { about: About; namespace: string; issuerRef: IssuerRef }[];
  /** The external kinds, as `KIND.GROUP`, of which cert-manager's own approver has approved a request. */
  approvedKinds: Set<string>;
}

function kindOf({ kind, group }: IssuerRef): string {
  return `${kind || 'Issuer'}.${group}`;
}

export async function surveyCertificateRequests(lister: KindLister): Promise<RequestSurvey> {
  const direct = new Map<string, RequestSurvey['direct'][number]>();
  const approvedKinds = new Set<string>();
  await lister.list('CertificateRequest', CERTIFICATE_REQUESTS, (object, about) => {
    const { namespace = '', annotations, ownerReferences } = object.metadata;
    const issuerRef = issuerRefOf(object.spec);
    if (conditionOf(object, 'Approved')?.reason === GROUP) approvedKinds.add(kindOf(issuerRef));
    const isOwned = annotations?.[CERTIFICATE_NAME] ?? ownerReferences?.some(({ kind }) => kind === 'Certificate');
    const key = JSON.stringify([namespace, issuerRef]);
    if (!isOwned && !direct.has(key)) direct.set(key, { about, namespace, issuerRef });
    return undefined;
  });
  return { direct: [...direct.values()], approvedKinds };
}

function ofDirect({ about, namespace, issuerRef }: RequestSurvey['direct'][number], survey: Survey): ReportedFinding {
  const name = issuerNameOf({ namespace, issuerRef });
  const problem = isExternal(issuerRef) ? undefined : survey.issuers[name.kind].find(name)?.problem;
  return problem
    ? findingAbout(
        about,
        'error',
        codeFor(problem.reason),
        `Its ${name.kind} ${quote(name.name)} would sign no further request. ${problem.message}`,
      )
    : needsRequests(about, 'It is a CertificateRequest of its own');
}

/**
 * The findings and chart values for requests. `others` are the findings so far. `isApproverOff` is about cert-manager's own.
 * The values never approve more than is approved now.
 */
export async function moveRequests(
  lister: KindLister,
  survey: Survey,
  { direct, approvedKinds }: RequestSurvey,
  others: readonly ReportedFinding[],
  isApproverOff: boolean,
): Promise<{ findings: ReportedFinding[]; values: Record<string, string> }> {
  const findings = direct.map((request) => ofDirect(request, survey));
  const isManual = isApproverOff || others.some(({ kind }) => kind === 'CertificateRequestPolicy');
  const external = [...survey.certificates.all, ...direct].filter(({ issuerRef }) => isExternal(issuerRef));
  const signers: string[] = [];
  for (const [kind, { about, issuerRef }] of new Map(external.map((each) => [kindOf(each.issuerRef), each]))) {
    if (isManual) break;
    const signer = (lister.is === 'manifests' || approvedKinds.has(kind)) && (await lister.signerOf(issuerRef));
    const message =
      `No request shows that cert-manager approves those for the kind ${quote(kind)}, so these values approve none. If it does, ` +
      'add that kind to certificateRequests.approveSignerNames.';
    if (signer) signers.push(signer);
    else findings.push(findingAbout(about, 'warning', 'RequestWaiting', message));
  }
  const isNeeded =
    isManual || external.length > 0 || [...others, ...findings].some(({ code }) => code === 'NeedsRequests');
  const names = signers.length > 0 ? [...OWN_SIGNERS, ...signers.sort()] : [];
  return {
    findings,
    values: {
      ...(isNeeded && { 'certificateIssuer.enabled': 'true', 'certificateRequests.enabled': 'true' }),
      ...(isManual && { 'certificateRequests.autoApprove': 'false' }),
      ...Object.fromEntries(names.map((name, index) => [`certificateRequests.approveSignerNames[${index}]`, name])),
    },
  };
}
