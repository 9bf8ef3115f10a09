// The problems of the Services and Certificates that ask an issuer for a Secret, under the issuers' own reasons.
import { quote, timestamp } from '../../base/text.ts';
import { ownerFor, SERVING_SECRET } from '../../issuer/controllers/services/service.ts';
import { checkClaim } from '../../issuer/stores/format.ts';
import { caSecretOf } from '../../issuer/stores/secret-store.ts';
import { PermanentError } from '../../issuer/stores/store.ts';
import { keyOf } from '../../kube/names.ts';
import { someOf } from '../../pki/verify/verify.ts';
import type { CertificateIssuance, CheckEnvironment, Facts, Issuance, ServiceIssuance } from '../facts.ts';
import { type Code, codeFor, excerpt, finding, type Finding } from '../finding.ts';
import { faultOf } from '../health.ts';
import { certificateProblemOf } from '../inputs/objects.ts';
import { describeClaimant, existing } from '../issuance.ts';
import { annotationPointer } from '../subject.ts';
import { notChecked } from './not-checked.ts';

export interface IssuerProblem {
  code: Code;
  message: string;
}

function conflict(issuance: Issuance): IssuerProblem | undefined {
  const { secretName, rivals } = issuance;
  if (!secretName || rivals.length === 0) return undefined;
  // In one order whoever reports it, so that the conflict is one finding.
  const all = someOf([issuance, ...rivals].map(describeClaimant).sort());
  const message = `Secret ${keyOf(secretName)} is claimed by ${all}, and can hold one certificate. Give each a Secret of its own.`;
  return { code: 'SecretConflict', message };
}

function notOwned({ name, secretName, secret, caSecret }: ServiceIssuance): IssuerProblem | undefined {
  if (!secretName) return undefined;
  try {
    for (const [role, where, found] of [
      ['leaf', secretName, existing(secret)],
      ['ca', caSecretOf(secretName), existing(caSecret)],
    ] as const) {
      const claim = { owner: ownerFor(name), role };
      if (found) checkClaim(`Secret ${keyOf(where)}`, { files: {}, annotations: found.annotations }, claim);
    }
    return undefined;
  } catch (error) {
    if (!(error instanceof PermanentError)) throw error;
    return { code: codeFor(error.reason), message: error.message };
  }
}

function serviceProblem(issuance: ServiceIssuance, { is, now }: CheckEnvironment): IssuerProblem | undefined {
  const { service, secretName, secret, warning } = issuance;
  const what = describeClaimant(issuance);
  if (service.misnamed) return { code: 'InvalidAnnotation', message: `${what} ${service.misnamed}` };
  if (!secretName) {
    const message =
      `${what} has ${SERVING_SECRET}: ${quote(service.servingSecret ?? '')}. It must be the name of a Secret in the ` +
      `Service's own namespace, with no namespace before it: at most 250 lower-case letters, digits, "-" and ".".`;
    return { code: 'InvalidAnnotation', message };
  }
  const refused = notOwned(issuance);
  if (refused) return { ...refused, message: `${what} gets no certificate: ${refused.message}` };
  const fault = faultOf(secret === 'missing' ? secret : secret?.serving?.chain[0], now);
  if (fault?.is === 'not yet valid') {
    const message = `The certificate of ${what} is not valid before ${timestamp(fault.at)}. Set the controller's clock right.`;
    return { code: 'ClockSkew', message };
  }
  // The other reasons were just found not to hold any more.
  if (warning && ['WriteFailed', 'AwaitingTrust', 'SourceNotAllowed', 'LimitExceeded'].includes(warning.reason))
    return { code: codeFor(warning.reason), message: `${what}: ${warning.message}` };
  if (fault?.is !== 'missing' || is === 'manifests') return conflict(issuance);
  const message =
    `Secret ${keyOf(secretName)} does not exist: ${what} asks for it, and nothing has issued it. ` +
    'See that the controller runs with --enable-issuer (chart: issuer.enabled), and has the namespace in its scope.';
  return { code: 'SourceNotFound', message };
}

function statusProblem(issuance: CertificateIssuance): IssuerProblem | undefined {
  const { ready, heldUp, pending } = issuance.certificate;
  const condition = heldUp ?? (ready?.status === false ? ready : undefined);
  if (!condition) return undefined;
  const state = ready?.status ? 'is not being renewed' : 'is not ready';
  const says = excerpt(`(${condition.reason}): ${(pending ?? condition).message}`);
  return { code: codeFor(condition.reason), message: `${describeClaimant(issuance)} ${state} ${says}` };
}

/** What the specs show. cert-manager supports more than the built-in issuer, so `Unsupported` counts only for that. */
function specProblem(
  issuance: CertificateIssuance,
  builtIn: boolean,
  servesRequests?: boolean,
): IssuerProblem | undefined {
  const { certificate, issuer } = issuance;
  const what = describeClaimant(issuance);
  const issuerName = `${certificate.issuer?.kind} ${quote(certificate.issuer?.name ?? '')}`;
  for (const [who, problem] of [
    [what, builtIn ? certificateProblemOf(certificate, servesRequests) : certificate.problem],
    [`${issuerName}, which issues ${what}`, existing(issuer)?.problem],
  ] as const) {
    if (problem && (builtIn || problem.reason === 'InvalidSpec'))
      return { code: codeFor(problem.reason), message: `${who}: ${problem.message}` };
  }
  const message = `${what} names the ${issuerName}, which does not exist. Create it, or correct the issuerRef's name and kind.`;
  return issuer === 'missing' ? { code: 'IssuerNotFound', message } : undefined;
}

function certificateProblem(issuance: CertificateIssuance, environment: CheckEnvironment): IssuerProblem | undefined {
  const { certificate, secret, secretName } = issuance;
  const ofSpec = (): IssuerProblem | undefined =>
    specProblem(issuance, environment.certificateIssuer, environment.certificateRequests);
  if (environment.is === 'manifests') return conflict(issuance) ?? ofSpec();
  const known = conflict(issuance) ?? statusProblem(issuance);
  if (known) return known;
  if (!secretName || secret !== 'missing') return certificate.ready ? undefined : ofSpec();
  // Any issuer would have written the Secret, or a status that says why not.
  const further = specProblem(issuance, true, environment.certificateRequests);
  const message =
    `Secret ${keyOf(secretName)} does not exist, since nothing issues ${describeClaimant(issuance)}. Run the controller ` +
    `with --enable-certificate-issuer (chart: certificateIssuer.enabled), or install cert-manager.${further ? ` Besides, ${further.message}` : ''}`;
  return { code: 'SourceNotFound', message };
}

export function issuerProblem(issuance: Issuance, environment: CheckEnvironment): IssuerProblem | undefined {
  if (issuance.kind === 'Certificate') return certificateProblem(issuance, environment);
  return (environment.is === 'manifests' ? conflict(issuance) : undefined) ?? serviceProblem(issuance, environment);
}

/** The Secrets, as `NS/NAME`, whose issuer has a problem. */
export function unissuedSecrets(facts: Facts): Set<string> {
  const troubled = facts.issuances.filter((issuance) => {
    const code = issuerProblem(issuance, facts)?.code;
    return code !== undefined && code !== 'AwaitingTrust' && !issuance.ignored.includes(code);
  });
  return new Set(troubled.flatMap(({ secretName }) => (secretName ? [keyOf(secretName)] : [])));
}

/** An error where the object is left without a CA or a certificate; a warning while those that it has still work. */
export function issuers(facts: Facts): Finding[] {
  const { subject, injection, sources, is } = facts;
  const failing = new Set(injection?.problems.map(({ source }) => source.id));
  const unusable = new Set(
    sources.flatMap(({ source, secret }) => (secret && failing.has(source.id) ? [keyOf(secret)] : [])),
  );
  const pointer = subject.target ? annotationPointer(subject) : subject.servers[0]?.pointer;
  const found = facts.issuances.flatMap((issuance) => {
    const problem = issuerProblem(issuance, facts);
    if (!problem || issuance.ignored.includes(problem.code)) return [];
    const { secret, secretName } = issuance;
    const lacking = secretName ? unusable.has(keyOf(secretName)) : failing.size > 0;
    const fails = is === 'manifests' ? !existing(secret)?.serving : secret === 'missing';
    const isError = (lacking || fails) && problem.code !== 'AwaitingTrust';
    return [finding(isError ? 'error' : 'warning', problem.code, problem.message, pointer)];
  });
  return [...found, ...notChecked(facts, facts)];
}
