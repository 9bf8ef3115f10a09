// Can this cluster, or what these manifests install, do without cert-manager?
import type { IngressSettings } from '../../api/ingress.ts';
import { quote } from '../../base/text.ts';
import { MAX_PER_NAMESPACE } from '../../issuer/controllers/certificates/inventory.ts';
import { isNamespaceName } from '../../kube/names.ts';
import { someOf } from '../../pki/verify/verify.ts';
import { codeFor } from '../finding.ts';
import type { ReportedFinding } from '../report.ts';
import { surveyBundles, surveyCrds, surveySigningRequests, surveyWorkloads } from './dependants.ts';
import { moveRequests, surveyCertificateRequests } from './requests.ts';
import {
  findingAbout,
  issuerFor,
  issuersIn,
  type KindLister,
  objectsIn,
  type Survey,
  type SurveyedCertificate,
  takeSurvey,
} from './survey.ts';
import { vaultGrants } from './vault.ts';
import { issuerWords, lackingCertificates, specFinding } from './verdicts.ts';

export interface MoveReport {
  /** Nothing would stop, and all was seen. */
  safe: boolean;
  complete: boolean;
  objects: number;
  /** An error is something that would stop. A warning is wrong with cert-manager too, or changes in the move. */
  findings: ReportedFinding[];
  /** For `helm --set`. */
  values: Record<string, string>;
}

/** As the command was told. The flags of cert-manager's Deployment win over these. */
export interface CertManagerSettings {
  ingress: IngressSettings;
  clusterResourceNamespace?: string;
  leaseNamespace: string;
}

const LISTS = {
  autoAnnotations: 'auto-certificate-annotations',
  extraAnnotations: 'extra-certificate-annotations',
  extraProtocols: 'gateway-api-extra-protocols',
} as const;

function withFlags(given: CertManagerSettings, flags: Map<string, string>): CertManagerSettings {
  const { defaultIssuer } = given.ingress;
  const part = (name: keyof typeof defaultIssuer): string => flags.get(`default-issuer-${name}`) ?? defaultIssuer[name];
  const list = (name: keyof typeof LISTS): readonly string[] =>
    flags.get(LISTS[name])?.split(',') ?? given.ingress[name];
  const namespace = (name: string): string | undefined => [flags.get(name) ?? ''].find(isNamespaceName);
  return {
    clusterResourceNamespace: namespace('cluster-resource-namespace') ?? given.clusterResourceNamespace,
    leaseNamespace: namespace('leader-election-namespace') ?? given.leaseNamespace,
    ingress: {
      defaultIssuer: { name: part('name'), kind: part('kind'), group: part('group') },
      autoAnnotations: list('autoAnnotations'),
      extraAnnotations: list('extraAnnotations'),
      extraProtocols: list('extraProtocols'),
    },
  };
}

function whyItStops(certificate: SurveyedCertificate, survey: Survey): ReportedFinding[] {
  const { about } = certificate;
  const found = specFinding(certificate, survey, true);
  // With no issuer, cert-manager does not renew it either.
  if (found)
    return [findingAbout(about, found.code === 'IssuerNotFound' ? 'warning' : 'error', found.code, found.message)];
  if (survey.is === 'cluster' || issuerFor(certificate, survey) !== 'unknown') return [];
  return [
    findingAbout(
      about,
      'info',
      'NotChecked',
      `Its ${issuerWords(certificate)} is not among the files, and may need cert-manager. Add it.`,
    ),
  ];
}

function ofIngresses(survey: Survey, settings: IngressSettings): ReportedFinding[] {
  return survey.ingresses.flatMap((ingress) => {
    const { about, namespace, secrets } = ingress;
    // A file with no hosts may be a patch for one that has them, so its issuer counts all the same.
    const isFragment = survey.is === 'manifests' && secrets.length === 0;
    const whole = isFragment ? { ...ingress, secrets: [{ name: 'any.invalid', hosts: ['any.invalid'] }] } : ingress;
    const { lacking, problem } = lackingCertificates(whole, survey, settings);
    if (problem) {
      // Certificates that exist go on being renewed, and are judged themselves.
      const mayLackOne =
        survey.is === 'manifests' && secrets.some(({ name }) => !survey.certificates.find({ namespace, name }));
      return [
        findingAbout(
          about,
          mayLackOne ? 'error' : 'warning',
          'InvalidAnnotation',
          `No Certificate would be made or changed for it. ${problem}`,
        ),
      ];
    }
    const [first] = lacking;
    if (!first || !survey.certificates.listed) return [];
    const stopped = whyItStops(first, survey);
    if (stopped.length > 0 || survey.is === 'manifests') return stopped;
    const message = `cert-manager has made no Certificate for ${someOf(lacking.map(({ name }) => `Secret ${name}`))}. cainjector would, and would replace what is there. If that is not wanted, remove the annotation.`;
    return [findingAbout(about, 'warning', 'NotIssued', message)];
  });
}

function overLimit({ certificates, issuers }: Survey): ReportedFinding[] {
  const amounts = new Map<string, number>();
  // Files may have several of one name.
  const distinct = [certificates, issuers.Issuer].flatMap((kind) => [
    ...new Set(kind.all.map((each) => kind.find(each) ?? each)),
  ]);
  for (const { namespace } of distinct) amounts.set(namespace, (amounts.get(namespace) ?? 0) + 1);
  return [...amounts].flatMap(([name, amount]) => {
    const message = `It has ${amount} Certificates and Issuers, and only the oldest ${MAX_PER_NAMESPACE} would be renewed.`;
    return amount > MAX_PER_NAMESPACE
      ? [findingAbout({ kind: 'Namespace', name }, 'error', 'LimitExceeded', message)]
      : [];
  });
}

/** Failing the flag, the one namespace in which Certificates write the ClusterIssuers' Secrets. */
function clusterResourceNamespaceOf(
  survey: Survey,
  given: string | undefined,
): { value?: string; findings: ReportedFinding[] } {
  const issuers = survey.issuers.ClusterIssuer.all.filter(({ caSecretName, vault }) => caSecretName ?? vault);
  if (issuers.length === 0) return { findings: [] };
  const cas = survey.certificates.all.filter(
    ({ isCa, secretName }) => isCa && issuers.some((each) => each.caSecretName === secretName),
  );
  const [only, another] = new Set(cas.map(({ namespace }) => namespace));
  const value = given ?? (another === undefined ? only : undefined);
  if (value) return { value, findings: [] };
  return {
    findings: issuers.map(({ about, caSecretName }) =>
      findingAbout(
        about,
        'info',
        'NotChecked',
        `Nothing shows in which namespace its ${caSecretName ? `Secret ${quote(caSecretName)}` : 'login'} is. Give cert-manager's --cluster-resource-namespace.`,
      ),
    ),
  };
}

function ingressValues({ defaultIssuer, ...lists }: IngressSettings): Record<string, string> {
  const isBuiltIn = defaultIssuer.name !== '' && ['Issuer', 'ClusterIssuer'].includes(defaultIssuer.kind);
  const extraArgs = (Object.keys(LISTS) as (keyof typeof LISTS)[]).flatMap((name) => {
    const isDefault = lists[name].join() === (name === 'autoAnnotations' ? 'kubernetes.io/tls-acme' : '');
    return isDefault ? [] : lists[name].map((item) => `--${LISTS[name]}=${item}`);
  });
  if (defaultIssuer.group !== 'cert-manager.io') extraArgs.push(`--default-issuer-group=${defaultIssuer.group}`);
  return {
    'certificateIssuer.ingresses': 'true',
    ...(isBuiltIn && {
      'certificateIssuer.defaultIssuer.name': defaultIssuer.name,
      'certificateIssuer.defaultIssuer.kind': defaultIssuer.kind,
    }),
    ...Object.fromEntries(extraArgs.map((arg, index) => [`extraArgs[${index}]`, arg])),
  };
}

/** `addOns` are the findings about kinds that we do not know. No annotation silences anything here. */
export async function checkMove(
  lister: KindLister,
  given: CertManagerSettings,
  addOns: ReportedFinding[],
): Promise<MoveReport> {
  const [workloads, signingRequests, requests, bundles, crds] = await Promise.all([
    surveyWorkloads(lister),
    surveySigningRequests(lister),
    surveyCertificateRequests(lister),
    surveyBundles(lister),
    surveyCrds(lister),
  ]);
  const { ingress, leaseNamespace, clusterResourceNamespace } = withFlags(given, workloads.flags);
  const survey = await takeSurvey(lister, ingress, true);
  const namespace = clusterResourceNamespaceOf(survey, clusterResourceNamespace);
  const dependants = [...signingRequests, ...workloads.findings, ...addOns, ...bundles.findings];
  const isApproverOff =
    workloads.flags.get('controllers')?.split(',').includes('-certificaterequests-approver') ?? false;
  const ofRequests = await moveRequests(lister, survey, requests, dependants, isApproverOff);
  const others = [...ofRequests.findings, ...dependants];
  const findings = [
    ...crds,
    ...survey.certificates.all.flatMap((certificate) => whyItStops(certificate, survey)),
    ...ofIngresses(survey, ingress),
    ...issuersIn(survey).flatMap(({ about, problem }) =>
      problem ? [findingAbout(about, 'warning', codeFor(problem.reason), problem.message)] : [],
    ),
    ...vaultGrants(survey),
    ...overLimit(survey),
    ...others,
    ...namespace.findings,
    ...lister.unlisted,
  ];
  const values = {
    ...(objectsIn(survey) > 0 && { 'certificateIssuer.enabled': 'true' }),
    ...(issuersIn(survey).some(({ vault }) => vault) && { 'certificateRequests.enabled': 'true' }),
    ...(namespace.value && { 'certificateIssuer.clusterResourceNamespace': namespace.value }),
    ...(leaseNamespace !== 'kube-system' && { 'certificateIssuer.certManagerLeaseNamespace': leaseNamespace }),
    ...(survey.ingresses.length > 0 && ingressValues(ingress)),
    ...ofRequests.values,
    ...bundles.values,
    // The two injectors then never write at once.
    ...(lister.is === 'cluster' && { 'leaderElection.useCertManagerLease': 'true' }),
    ...(leaseNamespace !== 'kube-system' && { 'leaderElection.namespace': leaseNamespace }),
  };
  const complete = !findings.some(({ code }) => code === 'NotChecked');
  const safe = complete && !findings.some(({ severity }) => severity === 'error');
  return { safe, complete, objects: objectsIn(survey) + requests.direct.length + dependants.length, findings, values };
}
