// What depends on cert-manager besides Certificates: requests, CSI volumes, Bundles and add-ons.
import { BUNDLES } from '../../api/bundle.ts';
import { RESOURCES } from '../../api/issuer.ts';
import { at, listAt, stringAt } from '../../base/json.ts';
import { messageOf, quote } from '../../base/text.ts';
import { keyOf } from '../../kube/names.ts';
import { type KubeObject, nameOf, PODS, type Resource } from '../../kube/resource.ts';
import { containersOf } from '../../workloads/pod.ts';
import type { ClusterContext } from '../context.ts';
import { isOf } from '../inputs/manifests/manifest-index.ts';
import type { Manifest } from '../inputs/manifests/parse.ts';
import type { ReportedFinding } from '../report.ts';
import { isAddOn, whyUnknown } from './kinds.ts';
import { needsRequests } from './requests.ts';
import { type About, findingAbout, type KindLister } from './survey.ts';

const v1 = (group: string, plural: string): Resource => ({ group, version: 'v1', plural });

/** Pods come last, and are named only if their workload is not. */
const WORKLOADS: [string, Resource][] = [
  ['Deployment', v1('apps', 'deployments')],
  ['StatefulSet', v1('apps', 'statefulsets')],
  ['DaemonSet', v1('apps', 'daemonsets')],
  ['CronJob', v1('batch', 'cronjobs')],
  ['Job', v1('batch', 'jobs')],
  ['Pod', PODS],
];
const REQUESTERS = /(?:^|\/)(?:cert-manager-)?(istio-csr|openshift-routes)[:@]/;
const CONTROLLER_IMAGE = /cert-manager[-/]controller(?:[:@]|$)/;

function stops(about: About, message: string): ReportedFinding {
  return findingAbout(about, 'error', 'Unsupported', message);
}

/** How a Pod depends on CertificateRequests, if it does. */
function requesterIn(pod: unknown): string | undefined {
  const drivers = listAt(pod, 'volumes').map((volume) => stringAt(volume, 'csi', 'driver') ?? '');
  const driver = drivers.find((name) => /(^|\.)csi\.cert-manager\.io$/.test(name));
  if (driver) return `It has a volume of the CSI driver ${quote(driver)}. That makes CertificateRequests`;
  const [, program] =
    containersOf(pod)
      .map((each) => REQUESTERS.exec(stringAt(each, 'image') ?? ''))
      .find(Boolean) ?? [];
  return program && `It runs ${program}. That makes CertificateRequests`;
}

/** Its `--name=value` arguments. */
function controllerFlagsOf({ metadata }: KubeObject, pod: unknown): Map<string, string> | undefined {
  const container = containersOf(pod).find(
    (each) => at(each, 'name') === 'cert-manager-controller' || CONTROLLER_IMAGE.test(stringAt(each, 'image') ?? ''),
  );
  if (!container) return undefined;
  const flags = listAt(container, 'args').map((arg) => /^--([-\w]+)=(.*)$/.exec(String(arg)) ?? []);
  return new Map(
    flags.map(([, name = '', value = '']) => [name, value.replace('$(POD_NAMESPACE)', metadata.namespace ?? '')]),
  );
}

/** Also finds the flags of cert-manager's controller, if exactly one Deployment runs it. */
export async function surveyWorkloads(
  lister: KindLister,
): Promise<{ findings: ReportedFinding[]; flags: Map<string, string> }> {
  const controllers: Map<string, string>[] = [];
  const lists = await Promise.all(
    WORKLOADS.map(([kind, resource]) =>
      lister.list(kind, resource, (object, about) => {
        const template =
          at(object, 'spec', 'template') ?? at(object, 'spec', 'jobTemplate', 'spec', 'template') ?? object;
        const flags = kind === 'Deployment' && controllerFlagsOf(object, at(template, 'spec'));
        if (flags) controllers.push(flags);
        const hasEnded =
          at(object, 'status', 'completionTime') ||
          ['Succeeded', 'Failed'].includes(stringAt(object, 'status', 'phase') ?? '');
        const why = !hasEnded && requesterIn(at(template, 'spec'));
        return why ? needsRequests(about, why) : undefined;
      }),
    ),
  );
  const found = lists.flatMap((list) => list ?? []);
  const workloads = found.filter(({ kind }) => kind !== 'Pod');
  const findings = found.filter(
    ({ kind, name }) => kind !== 'Pod' || !workloads.some((each) => name.startsWith(`${each.name}-`)),
  );
  const [only, another] = controllers;
  return { findings, flags: only && !another ? only : new Map<string, string>() };
}

/** Files have no Pods to show what a ReplicaSet, an Argo Rollout or the like would mount. */
export function otherWorkloadsAmong(manifests: readonly Manifest[]): ReportedFinding[] {
  return manifests.flatMap((manifest) => {
    const { kind, object, placeOf } = manifest;
    const isListed = WORKLOADS.some(([, resource]) => isOf(resource, manifest));
    const why = !isListed && requesterIn(at(object, 'spec', 'template', 'spec'));
    return why ? [needsRequests({ kind, name: keyOf(object.metadata), place: placeOf('/spec') }, why)] : [];
  });
}

export async function surveySigningRequests(lister: KindLister): Promise<ReportedFinding[]> {
  const found = await lister.list(
    'CertificateSigningRequest',
    v1('certificates.k8s.io', 'certificatesigningrequests'),
    (object, about) =>
      /^(cluster)?issuers\.cert-manager\.io\//.test(stringAt(object, 'spec', 'signerName') ?? '')
        ? stops(
            about,
            "Its signer is one of cert-manager's issuers, and cainjector signs no such request. Whatever made it would get no further certificate.",
          )
        : undefined,
  );
  return found ?? [];
}

/** What becomes of trust-manager's Bundles, and the chart values that they need. */
export async function surveyBundles(
  lister: KindLister,
): Promise<{ findings: ReportedFinding[]; values: Record<string, string> }> {
  const message =
    'trust-manager keeps it while that is installed, and needs only a Certificate, which cainjector issues. ' +
    'With bundles.enabled, cainjector takes over when it is gone: give bundles.trustNamespace and bundles.secretTargets its values first.';
  const findings =
    (await lister.list('Bundle', BUNDLES, (_, about) => findingAbout(about, 'info', 'NeedsBundles', message))) ?? [];
  return { findings, values: findings.length > 0 ? { 'bundles.enabled': 'true' } : {} };
}

/** Deleting a CRD deletes every object of its kind. */
export async function surveyCrds(lister: KindLister): Promise<ReportedFinding[]> {
  const lists = await Promise.all(
    Object.values(RESOURCES).map((resource) =>
      lister.list(
        'CustomResourceDefinition',
        v1('apiextensions.k8s.io', 'customresourcedefinitions'),
        ({ metadata: { annotations = {} } }, about) => {
          const release = annotations['meta.helm.sh/release-name'];
          if (!release || annotations['helm.sh/resource-policy'] === 'keep') return undefined;
          const message = `Uninstalling the Helm release ${quote(release)} would delete it, and with it all ${resource.plural}. First upgrade that release to cert-manager v1.15 or later, with crds.keep=true.`;
          return findingAbout(about, 'error', 'CRDNotKept', message);
        },
        nameOf(resource),
      ),
    ),
  );
  return lists.flatMap((list) => list ?? []);
}

function addOnFinding(about: About, group: string): ReportedFinding {
  if (about.kind.endsWith('Issuer'))
    return needsRequests(about, 'It is an external issuer. That answers CertificateRequests');
  if (about.kind === 'CertificateRequestPolicy') {
    const message =
      "It applies to a Certificate only if the controller that makes the request may use it. Bind each role that lets cert-manager's " +
      "ServiceAccount use it to cainjector's too, or no renewal is approved.";
    return findingAbout(about, 'warning', 'NeedsRequests', message);
  }
  const message = `This kind of ${group} is not known to cainjector, and what serves it may need cert-manager. If nothing needs it any more, delete it.`;
  return findingAbout(about, 'error', 'UnknownKind', message);
}

export function addOnsAmong(manifests: readonly Manifest[]): ReportedFinding[] {
  return manifests.flatMap((manifest) => {
    const { group, kind, object, placeOf } = manifest;
    const unknown = whyUnknown(manifest);
    if (!unknown && !isAddOn(group, kind)) return [];
    const about = { kind, name: keyOf(object.metadata), place: placeOf('/kind') };
    return [unknown ? findingAbout(about, 'error', 'UnknownKind', unknown) : addOnFinding(about, group)];
  });
}

export async function addOnsIn({ client, signal }: ClusterContext, lister: KindLister): Promise<ReportedFinding[]> {
  const get = (path: string): Promise<unknown> => client.json({ method: 'GET', path, signal });
  const findings: ReportedFinding[][] = [];
  for (const entry of listAt(await get('/apis'), 'groups')) {
    const [group = '', version = ''] = [stringAt(entry, 'name'), stringAt(entry, 'preferredVersion', 'version')];
    if (!isAddOn(group, '')) continue;
    try {
      for (const served of listAt(await get(`/apis/${group}/${version}`), 'resources')) {
        const [kind = '', plural = ''] = [stringAt(served, 'kind'), stringAt(served, 'name')];
        if (!listAt(served, 'verbs').includes('list') || !isAddOn(group, kind)) continue;
        findings.push(
          (await lister.list(kind, { group, version, plural }, (_, about) => addOnFinding(about, group))) ?? [],
        );
      }
    } catch (error) {
      const message = `The kinds of this group were not checked: ${messageOf(error)}. Try again.`;
      lister.unlisted.push(findingAbout({ kind: group, name: '*' }, 'info', 'NotChecked', message));
    }
  }
  return findings.flat();
}
