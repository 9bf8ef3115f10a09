import { BUNDLES } from '../api/bundle.ts';
import { CERTIFICATES } from '../api/certificate.ts';
import { isRecord } from '../base/json.ts';
import type { Settings } from '../injector/settings.ts';
import { extraKind, type TargetKind } from '../injector/targets/kinds.ts';
import { keyOf } from '../kube/names.ts';
import { CONFIG_MAPS, SECRETS, SERVICES } from '../kube/resource.ts';
import { unknownKinds } from './certificates/kinds.ts';
import { manifestLister, objectsIn, takeSurvey } from './certificates/survey.ts';
import { vaultsTurnedOff } from './certificates/vault.ts';
import { type IssuerSetup, unservedIngresses, unusedIssuers } from './certificates/verdicts.ts';
import type { CheckOptions } from './check-cluster.ts';
import { invalidBundles } from './checks/invalid-bundles.ts';
import { issuerProblem } from './checks/issuers.ts';
import { nearMisses } from './checks/near-misses.ts';
import { unissued } from './checks/unissued.ts';
import { unknownFields } from './checks/unknown-fields.ts';
import { notForServers } from './checks/usages.ts';
import type { CheckContext } from './context.ts';
import { diagnose, type Diagnosis } from './diagnose.ts';
import type { Check } from './facts.ts';
import { environmentOf, gatherFacts, type GatherOptions } from './gather.ts';
import { assessInjection, type InjectionResult } from './injection/assess.ts';
import { manifestInputs } from './inputs/manifests/inputs.ts';
import { isOf, ManifestIndex } from './inputs/manifests/manifest-index.ts';
import type { Manifest } from './inputs/manifests/parse.ts';
import { Similar } from './inputs/manifests/similar.ts';
import { gatherIssuance } from './issuance.ts';
import { type CheckReport, type ReportedFinding, toReport } from './report.ts';
import { isOfInterest, type Subject, toSubject } from './subject.ts';

export interface ManifestOptions extends Pick<CheckOptions, 'ignore' | 'leaseNamespace'>, IssuerSetup {
  /** The files are everything, so what they lack is missing. */
  complete: boolean;
  /** Whether to check the Services, Certificates, issuers and Ingresses that no target depends on too. */
  everything: boolean;
}

function kindOf(manifest: Manifest, { kinds, extraTargets }: Settings): TargetKind | undefined {
  const extra = extraTargets.find(({ resource }) => isOf(resource, manifest));
  if (extra) return extraKind(extra, { kind: manifest.kind, namespaced: Boolean(manifest.object.metadata.namespace) });
  return kinds.find(({ resource }) => isOf(resource, manifest));
}

function subjectsIn(manifests: readonly Manifest[], settings: Settings): Subject[] {
  return manifests.flatMap((manifest) => {
    const { object, placeOf } = manifest;
    const kind = kindOf(manifest, settings);
    if (!kind || (settings.targetName && settings.targetName !== object.metadata.name)) return [];
    // Charts put a namespace on cluster-scoped objects too, and the API server ignores it.
    const metadata = { ...object.metadata, namespace: kind.namespaced ? object.metadata.namespace : undefined };
    const subject = toSubject(kind, { ...object, metadata }, placeOf);
    return settings.targetName || isOfInterest(subject) ? [subject] : [];
  });
}

/** An issuer rewrites a Certificate's Secret, and a chart may ship an empty holder for its operator to fill. */
function provisionalSources(
  injection: InjectionResult | undefined,
  index: ManifestIndex,
  settings: Settings,
): Set<string> {
  const provisional = injection?.problems.filter(({ source: { kind, object }, problem }) => {
    if (kind === 'certificate') return settings.certificates && problem.reason !== 'SourceNotFound';
    const holder = object && index.find(kind === 'secret' ? SECRETS : CONFIG_MAPS, object)?.object;
    const values = [holder?.data, holder?.binaryData].flatMap((map) => (isRecord(map) ? Object.values(map) : []));
    return problem.reason === 'SourceEmpty' && holder !== undefined && !values.some(Boolean);
  });
  return new Set(provisional?.map(({ source }) => source.id));
}

/** The issuers' problems with the Services and Certificates that are not among `covered`. */
async function checkClaimants(
  index: ManifestIndex,
  covered: Set<Manifest | undefined>,
  options: GatherOptions,
): Promise<ReportedFinding[]> {
  const findings = new Map<string, ReportedFinding>();
  for (const manifest of [...index.all(SERVICES), ...index.all(CERTIFICATES)]) {
    if (covered.has(manifest)) continue;
    const { namespace = '', name } = manifest.object.metadata;
    const kind = manifest.group ? 'Certificate' : 'Service';
    const issuance = await gatherIssuance({ kind, namespace, name }, options.inputs);
    if (typeof issuance !== 'object') continue;
    const problem = issuerProblem(issuance, environmentOf(options));
    if (!problem || issuance.ignored.includes(problem.code)) continue;
    const pointer = kind === 'Service' ? '/metadata/annotations' : '/spec';
    findings.set(problem.message, {
      severity: 'error',
      ...problem,
      kind,
      name: keyOf(issuance),
      place: manifest.placeOf(pointer),
    });
  }
  return [...findings.values()];
}

export async function checkManifests(
  manifests: readonly Manifest[],
  context: Omit<CheckContext, 'listerWatcher'>,
  { complete, everything, ignore, ...rest }: ManifestOptions,
): Promise<CheckReport> {
  const { settings, clock } = context;
  const index = new ManifestIndex(manifests);
  const inputs = manifestInputs(index, complete);
  const options: GatherOptions = { ...rest, inputs, clock };
  const similar = new Similar(index);
  const checks: Check[] = [nearMisses, unissued, notForServers].map((check) => (facts) => check(facts, similar));
  const subjects = subjectsIn(manifests, settings);
  const injections = await assessInjection(subjects, { ...context, listerWatcher: inputs.listerWatcher });

  const covered = new Set<Manifest | undefined>();
  const results: [Subject, Diagnosis][] = [];
  for (const subject of subjects) {
    const injection = injections.get(subject);
    const facts = await gatherFacts(subject, injection, options);
    for (const each of facts.issuances)
      covered.add(index.find(each.kind === 'Service' ? SERVICES : CERTIFICATES, each));
    const provisional = provisionalSources(injection, index, settings);
    results.push([subject, diagnose({ ...facts, provisional }, ignore, checks)]);
  }
  const report = toReport(results);
  if (!everything) return report;
  const survey = await takeSurvey(manifestLister(index, complete), rest.ingress, rest.certificateRequests);
  const others = [
    ...(await checkClaimants(index, covered, options)),
    ...unknownKinds(manifests, rest),
    ...unknownFields(index),
    ...invalidBundles(index),
    ...unusedIssuers(survey, rest.certificateIssuer),
    ...(rest.certificateIssuer && !rest.certificateRequests ? vaultsTurnedOff(survey) : []),
    ...unservedIngresses(survey, rest),
  ];
  const findings = [...report.findings, ...others.filter(({ code }) => !ignore.includes(code))];
  return { ...report, findings, objects: report.objects + objectsIn(survey) + index.all(BUNDLES).length };
}
