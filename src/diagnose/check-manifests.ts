import { INJECT_FROM_SECRET } from '../base/annotations.ts';
import { at, isRecord, listAt } from '../base/json.ts';
import { quote } from '../base/text.ts';
import type { Settings } from '../injector/settings.ts';
import type { ListerWatcher } from '../kube/watch/lister-watcher.ts';
import { keyOf } from '../kube/names.ts';
import { CONFIG_MAPS, type KubeObject, type Resource, SECRETS, SERVICES } from '../kube/resource.ts';
import { CERTIFICATE } from '../injector/sources/certificate.ts';
import type { Source } from '../injector/sources/source.ts';
import { extraKind, type TargetKind } from '../injector/targets/kinds.ts';
import { type InjectionResult, assessInjection } from './injection/assess.ts';
import { type Remark, remark } from './finding.ts';
import { annotationPointer, injectionRemarks } from './checks/injection.ts';
import type { Manifest } from './inputs/manifests/parse.ts';
import { report, type Report } from './report.ts';
import { isOfInterest, type Subject, toSubject } from './subject.ts';
import { matchesHost, someOf } from '../pki/verify.ts';
import type { CheckContext } from './context.ts';

/** With no discovery to ask, a kind's plural is guessed by the rules of English. */
function isOf({ group, plural }: Resource, manifest: Manifest): boolean {
  const kind = manifest.kind.toLowerCase();
  return manifest.group === group && [`${kind}s`, `${kind}es`, kind.replace(/y$/, 'ies')].includes(plural);
}

/** The manifests, as a place to look objects up. */
class Shelf implements ListerWatcher {
  readonly live = false;

  constructor(private readonly manifests: readonly Manifest[]) {}

  all(resource: Resource): KubeObject[] {
    return this.manifests.filter((manifest) => isOf(resource, manifest)).map(({ object }) => object);
  }

  /** The last one wins, as in an apply. Charts often leave the namespace out, so one with none stands for any. */
  find(resource: Resource, { namespace, name }: { namespace?: string; name?: string } = {}): KubeObject | undefined {
    const named = this.all(resource).filter(({ metadata }) => metadata.name === name);
    return (
      named.findLast(({ metadata }) => metadata.namespace === namespace) ??
      named.findLast(({ metadata }) => !metadata.namespace)
    );
  }

  listAndWatch: ListerWatcher['listAndWatch'] = (query, handler) => {
    const object = this.find(query.resource, query);
    const kept = object && handler.transform(object);
    queueMicrotask(() => {
      if (!object) handler.failed(new Error('it is not among the files'));
      else handler.replaced(new Map(kept === undefined ? [] : [[keyOf({ name: '', ...query }), kept]]));
    });
  };
}

function kindOf(manifest: Manifest, { kinds, extraTargets }: Settings): TargetKind | undefined {
  const extra = extraTargets.find(({ resource }) => isOf(resource, manifest));
  if (extra) return extraKind(extra, { kind: manifest.kind, namespaced: Boolean(manifest.object.metadata.namespace) });
  return kinds.find(({ resource }) => isOf(resource, manifest));
}

function suspectsIn(manifests: readonly Manifest[], settings: Settings): Subject[] {
  return manifests.flatMap((manifest) => {
    const { object, placeOf = () => 'a Secret' } = manifest;
    const kind = kindOf(manifest, settings);
    if (!kind || (settings.targetName && settings.targetName !== object.metadata.name)) return [];
    // Charts put a namespace on cluster-scoped objects too, and the API server ignores it.
    const metadata = { ...object.metadata, namespace: kind.namespaced ? object.metadata.namespace : undefined };
    const suspect = toSubject(kind, { ...object, metadata }, placeOf);
    return settings.targetName || isOfInterest(suspect) ? [suspect] : [];
  });
}

const isCertificate = ({ id }: Source): boolean => id.startsWith('certificate:');

/** cert-manager rewrites a Certificate's Secret, and a chart may ship an empty holder for something else to fill. */
function isProvisional(
  shelf: Shelf,
  { source, problem }: InjectionResult['problems'][number],
  settings: Settings,
): boolean {
  if (isCertificate(source)) return settings.certificates && problem.reason !== 'SourceNotFound';
  const holder = shelf.find(source.id.startsWith('secret:') ? SECRETS : CONFIG_MAPS, source.object);
  const values = [holder?.data, holder?.binaryData].flatMap((map) => (isRecord(map) ? Object.values(map) : []));
  return problem.reason === 'SourceEmpty' && holder !== undefined && !values.some(Boolean);
}

function namesOf(certificate: KubeObject): string[] {
  const names = ['dnsNames', 'ipAddresses'].flatMap((key) => listAt(certificate, 'spec', key));
  return names.filter((name) => typeof name === 'string');
}

/** What a Certificate's manifest shows before it is issued. */
function certificateRemarks(shelf: Shelf, suspect: Subject, source: Source): Remark[] {
  const certificate = shelf.find(CERTIFICATE.resource, source.object);
  const name = source.object && keyOf(source.object);
  if (!certificate) {
    const message = `The files hold no Certificate ${name}, but a Secret of that name. If that is meant, use ${INJECT_FROM_SECRET}.`;
    const mixedUp = shelf.find(SECRETS, source.object);
    return mixedUp ? [remark('warning', 'SourceNotFound', message, annotationPointer(suspect))] : [];
  }
  if (at(certificate, 'spec', 'isCA') === true) return [];
  // Another Certificate of the same issuer may be the one that is served.
  const issued = shelf.all(CERTIFICATE.resource).flatMap(namesOf);
  const has = someOf(namesOf(certificate).map(quote)) || 'no names';
  return suspect.callees
    .filter(({ host, bundle }) => bundle && !issued.some((pattern) => matchesHost(pattern, host)))
    .map(({ host, prefix, pointer }) => {
      const message = `Certificate ${name} is for ${has}, but the API server asks for ${host}. Add that to its dnsNames.`;
      return remark('error', 'NameMismatch', prefix + message, pointer);
    });
}

/** A Service that is absent is no error, unless the files hold one that is all but it. */
function misspeltServices(shelf: Shelf, { callees }: Subject): Remark[] {
  const gist = (text: string): string =>
    text
      .normalize('NFKC')
      .toLowerCase()
      .replace(/[^a-z0-9]/g, '');
  return callees.flatMap(({ service, prefix, pointer }) => {
    if (!service || shelf.find(SERVICES, service)) return [];
    const near = shelf
      .all(SERVICES)
      .map(({ metadata: { namespace = service.namespace, name } }) => keyOf({ namespace, name }))
      .find((key) => gist(key) === gist(keyOf(service)));
    if (!near) return [];
    const message = `The files hold no Service ${keyOf(service)}, but ${quote(near)}. Spell both alike.`;
    return [remark('warning', 'ServiceMissing', prefix + message, pointer)];
  });
}

export async function checkManifests(
  manifests: readonly Manifest[],
  context: Pick<CheckContext, 'settings' | 'clock' | 'signal'>,
): Promise<Report> {
  const shelf = new Shelf(manifests);
  const world: CheckContext = { ...context, is: 'manifests', listerWatcher: shelf };
  const suspects = suspectsIn(manifests, world.settings);
  return report(suspects, await assessInjection(suspects, world), world, (suspect, appraisal) => [
    ...injectionRemarks(suspect, appraisal, world, (problem) => isProvisional(shelf, problem, world.settings)),
    ...misspeltServices(shelf, suspect),
    ...(appraisal?.status.results ?? [])
      .filter(({ unread }) => unread)
      .flatMap(({ source }) => (isCertificate(source) ? certificateRemarks(shelf, suspect, source) : [])),
  ]);
}
