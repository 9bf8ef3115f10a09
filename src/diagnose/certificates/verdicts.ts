// The Certificates that will not be issued or renewed, and the Ingresses and Gateways that will get none. Pure.
import { type IngressSettings, namesIssuer } from '../../api/ingress.ts';
import { certificatesFor, mistakesOf } from '../../api/ingress-certificates.ts';
import { HOUR, MINUTE } from '../../base/clock.ts';
import { quote, timestamp } from '../../base/text.ts';
import { someOf } from '../../pki/verify/verify.ts';
import { codeFor, excerpt, finding, type Finding } from '../finding.ts';
import { certificateProblemOf } from '../inputs/objects.ts';
import type { ReportedFinding } from '../report.ts';
import {
  findingAbout,
  issuerFor,
  issuersIn,
  type Survey,
  type SurveyedCertificate,
  surveyedCertificate,
  type SurveyedIngress,
} from './survey.ts';

export interface IssuerSetup {
  /** The built-in issuer has the Certificates, so what only cert-manager supports is a finding. */
  certificateIssuer: boolean;
  certificateRequests?: boolean;
  ingressCertificates: boolean;
  ingress: IngressSettings;
}

/** How long a new Certificate may have no status, and how long it may be under way. */
const MAX_SILENCE = MINUTE;
const MAX_ISSUING = 10 * MINUTE;
const TURN_ON =
  'See that the controller runs with --enable-certificate-issuer (chart: certificateIssuer.enabled), or install cert-manager.';
const TURN_ON_INGRESSES =
  'the controller with --enable-ingress-certificates (chart: certificateIssuer.ingresses), or cert-manager';

export function issuerWords({ issuer }: SurveyedCertificate): string {
  return `${issuer?.kind} ${quote(issuer?.name ?? '')}`;
}

/** What its spec and its issuer's show. */
export function specFinding(certificate: SurveyedCertificate, survey: Survey, builtIn: boolean): Finding | undefined {
  const issuer = issuerFor(certificate, survey);
  for (const [start, problem] of [
    ['', builtIn ? certificateProblemOf(certificate, survey.servesRequests) : certificate.problem],
    [`Its ${issuerWords(certificate)} cannot issue it. `, typeof issuer === 'object' ? issuer.problem : undefined],
  ] as const) {
    // cert-manager takes a few values that we refuse, and its status shows when it has.
    if (problem && (builtIn || (problem.reason === 'InvalidSpec' && !certificate.ready?.status)))
      return finding('error', codeFor(problem.reason), start + problem.message);
  }
  if (issuer !== 'missing') return undefined;
  return finding(
    'error',
    'IssuerNotFound',
    `Its ${issuerWords(certificate)} does not exist. Create it, or correct the name and kind.`,
  );
}

function statusFinding(certificate: SurveyedCertificate, now: number): Finding | undefined {
  const { ready, heldUp, pending, isIssuing, createdAt, notAfter = Infinity, renewalTime = Infinity } = certificate;
  const condition = heldUp ?? (ready?.status === false ? ready : undefined);
  if (condition) {
    const isUnderWay = condition.reason === 'AwaitingTrust' || (isIssuing && now < createdAt + MAX_ISSUING);
    const says = excerpt(`(${condition.reason}): ${(pending ?? condition).message}`);
    return finding(
      isUnderWay ? 'warning' : 'error',
      codeFor(condition.reason),
      `It is not ${ready?.status ? 'being renewed' : 'ready'} ${says}`,
    );
  }
  const fix = pending ? excerpt(pending.message) : TURN_ON;
  if (now >= notAfter)
    return finding('error', 'NotIssued', `It expired at ${timestamp(notAfter)}, and nothing has renewed it. ${fix}`);
  if (now > renewalTime + HOUR)
    return finding(
      'warning',
      'NotIssued',
      `It was due at ${timestamp(renewalTime)}, and nothing has renewed it. ${fix}`,
    );
  if (ready) return undefined;
  const isNew = isIssuing || notAfter !== Infinity || now < createdAt + MAX_SILENCE;
  return finding(
    isNew ? 'warning' : 'error',
    'NotIssued',
    `Nothing has issued its present spec. If that lasts: ${TURN_ON}`,
  );
}

/** In a cluster. */
export function certificateFinding(
  certificate: SurveyedCertificate,
  survey: Survey,
  builtIn: boolean,
  now: number,
): Finding | undefined {
  return specFinding(certificate, survey, builtIn) ?? statusFinding(certificate, now);
}

/** An issuer that a Certificate names is reported with that. Another may still serve something that we do not see. */
export function unusedIssuers(survey: Survey, builtIn: boolean): ReportedFinding[] {
  const used = new Set(survey.certificates.all.map((certificate) => issuerFor(certificate, survey)));
  return issuersIn(survey).flatMap((issuer) => {
    const { about, problem, ready, ignored, undecodable } = issuer;
    const ofSpec = builtIn || (problem?.reason === 'InvalidSpec' && !ready?.status) ? problem : undefined;
    const cause = ofSpec ?? (survey.is === 'cluster' && ready?.status === false ? ready : undefined);
    if (!cause || used.has(issuer) || (undecodable && survey.is === 'cluster')) return [];
    const code = ofSpec ? codeFor(ofSpec.reason) : 'IssuerNotReady';
    return ignored.includes(code)
      ? []
      : [findingAbout(about, 'warning', code, `${about.kind} ${about.name}: ${excerpt(cause.message)}`)];
  });
}

/** The Certificates that it asks for and that do not exist, or why its annotations give none. */
export function lackingCertificates(
  ingress: SurveyedIngress,
  survey: Survey,
  settings: IngressSettings,
): { lacking: SurveyedCertificate[]; problem?: string } {
  const { value = [], problem } = certificatesFor(ingress, settings);
  const lacking = value.filter(({ metadata }) => !survey.certificates.find(metadata));
  return { lacking: lacking.map((object) => surveyedCertificate(object, ingress.about)), problem: problem?.message };
}

function ingressFindings(ingress: SurveyedIngress, survey: Survey, setup: IssuerSetup): Finding[] {
  // Other controllers read kubernetes.io/tls-acme too, and we may not have been told of the default issuer.
  const isSure = namesIssuer(ingress.annotations) || setup.ingress.defaultIssuer.name !== '';
  const settings = isSure
    ? setup.ingress
    : { ...setup.ingress, defaultIssuer: { ...setup.ingress.defaultIssuer, name: 'default' } };
  const severity = isSure ? 'error' : 'warning';
  const { lacking, problem } = lackingCertificates(ingress, survey, settings);
  if (problem) return [finding(severity, 'InvalidAnnotation', problem)];
  const mistakes = mistakesOf(ingress).map((message) => finding('warning', 'InvalidAnnotation', message));
  const [first] = lacking;
  if (!first || !survey.certificates.listed) return mistakes;

  const asks = `It asks for a certificate in ${someOf(lacking.map(({ name }) => `Secret ${name}`))}`;
  const ofIssuer = isSure && specFinding(first, survey, setup.certificateIssuer);
  if (ofIssuer) return [...mistakes, { ...ofIssuer, message: `${asks}. ${ofIssuer.message}` }];
  if (survey.is === 'cluster' || (setup.certificateIssuer && !setup.ingressCertificates)) {
    const message = `${asks}, and nothing makes the Certificate. That takes ${TURN_ON_INGRESSES}.`;
    return [...mistakes, finding(severity, 'NotIssued', message)];
  }
  if (setup.ingressCertificates)
    return isSure
      ? mistakes
      : [
          ...mistakes,
          finding('warning', 'NotIssued', `${asks}, and names no issuer. Name one, or give --default-issuer-name.`),
        ];
  return [
    ...mistakes,
    finding(
      'info',
      'NotChecked',
      `${asks}. That takes ${TURN_ON_INGRESSES}, and the files do not show whether either runs.`,
    ),
  ];
}

export function unservedIngresses(survey: Survey, setup: IssuerSetup): ReportedFinding[] {
  const findings = survey.ingresses.flatMap((ingress) =>
    ingressFindings(ingress, survey, setup)
      .filter(({ code }) => !ingress.ignored.includes(code))
      .map(({ severity, code, message }) => findingAbout(ingress.about, severity, code, message)),
  );
  return [...findings, ...survey.misspelt];
}
