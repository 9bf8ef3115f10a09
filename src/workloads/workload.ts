// What a Deployment, StatefulSet or DaemonSet says of how a rollout would go, and the patch that starts one. Pure.
import { RESTART, RESTARTS } from '../base/annotations.ts';
import { SECOND } from '../base/clock.ts';
import { at, listAt, parseJson, stringAt } from '../base/json.ts';
import { timestamp } from '../base/text.ts';
import type { PatchOperation } from '../kube/client/client.ts';
import type { KubeObject, Resource } from '../kube/resource.ts';
import { mountsOf, type PodOwner, secretsInEnvironment } from './pod.ts';

export const WORKLOADS = {
  Deployment: { group: 'apps', version: 'v1', plural: 'deployments' },
  StatefulSet: { group: 'apps', version: 'v1', plural: 'statefulsets' },
  DaemonSet: { group: 'apps', version: 'v1', plural: 'daemonsets' },
} satisfies Record<string, Resource>;

export type WorkloadKind = keyof typeof WORKLOADS;

export interface WorkloadName {
  kind: WorkloadKind;
  namespace: string;
  name: string;
}

/** One of our restarts, and the digests of the certificates that it was for. */
export interface PastRestart {
  at: number;
  revisions: string[];
}

export interface Workload extends WorkloadName {
  uid?: string;
  version?: string;
  /** Its `cainjector/restart`, or its Pod template's. Whatever is not `true` opts out. */
  consent: 'given' | 'refused' | 'unsaid';
  /** Its `spec.selector`. */
  selector: unknown;
  /** The Secrets that a new Pod would take. */
  secrets: string[];
  /** Why a new template would not replace all its Pods. It completes a sentence about the workload. */
  frozen?: string;
  /** `rolling`: some Pod is not of the present template. `degraded`: all are, and some are not available. */
  rollout: 'complete' | 'rolling' | 'degraded';
  /** The setting by which a rollout would leave it with no available Pod for a while. */
  interruptedBy?: string;
  /** Oldest first. */
  restarts: PastRestart[];
}

const RESTARTED_AT = 'kubectl.kubernetes.io/restartedAt';
/** For a manifest that declares kubectl's annotation itself, and would conflict with a change to it. */
const OUR_RESTARTED_AT = 'cainjector/restartedAt';
const FORMAT_VERSION = 1;
const MAX_RESTARTS_KEPT = 12;

export const WORKLOAD_KINDS = Object.keys(WORKLOADS) as WorkloadKind[];

/** The workload that a Pod of this namespace says it belongs to. */
export function workloadOf({ restartable = '' }: PodOwner, namespace: string): WorkloadName | undefined {
  const [word, name = ''] = restartable.split('/');
  const kind = WORKLOAD_KINDS.find((each) => each.toLowerCase() === word);
  return kind && { kind, namespace, name };
}

function numberAt(object: unknown, ...path: string[]): number | undefined {
  const value = at(object, ...path);
  return typeof value === 'number' ? value : undefined;
}

/** A number of Pods, or a percentage of them. */
function scaled(value: unknown, total: number, round: (exact: number) => number): number | undefined {
  if (typeof value === 'number') return value;
  return typeof value === 'string' ? round((parseInt(value) * total) / 100) : undefined;
}

function countsOf(
  kind: WorkloadKind,
  { spec, status }: KubeObject,
): Record<'wanted' | 'all' | 'updated' | 'available', number> {
  const count = (name: string): number => numberAt(status, name) ?? 0;
  if (kind === 'DaemonSet') {
    const [wanted, all] = [count('desiredNumberScheduled'), count('currentNumberScheduled')];
    return { wanted, all, updated: count('updatedNumberScheduled'), available: count('numberAvailable') };
  }
  const wanted = numberAt(spec, 'replicas') ?? 1;
  return { wanted, all: count('replicas'), updated: count('updatedReplicas'), available: count('availableReplicas') };
}

function frozenBy({ metadata, spec }: KubeObject): string | undefined {
  if (metadata.deletionTimestamp) return 'is being deleted';
  if (at(spec, 'paused') === true) return 'is paused';
  if (at(spec, 'updateStrategy', 'type') === 'OnDelete') return 'has the update strategy OnDelete';
  return numberAt(spec, 'updateStrategy', 'rollingUpdate', 'partition') ? 'has a partition' : undefined;
}

/** Each kind rounds as its own controller does. */
function interruptedBy(kind: WorkloadKind, spec: unknown, wanted: number, available: number): string | undefined {
  const strategy = at(spec, kind === 'Deployment' ? 'strategy' : 'updateStrategy');
  // From Kubernetes 1.37 a StatefulSet can have it too.
  if (at(strategy, 'type') === 'Recreate') return 'the strategy Recreate';
  const rolling = at(strategy, 'rollingUpdate');
  const surge = scaled(at(rolling, 'maxSurge'), wanted, Math.ceil) ?? 0;
  const allowed = scaled(at(rolling, 'maxUnavailable'), wanted, kind === 'Deployment' ? Math.floor : Math.ceil) ?? 0;
  const down = allowed || (surge > 0 ? 0 : 1);
  // A Deployment counts the Pods that are down already against its limit.
  if (down === 0 || down < (kind === 'Deployment' ? wanted : available)) return undefined;
  return down === 1 ? 'a single Pod that is stopped before the next starts' : `a maxUnavailable of ${down}`;
}

/** What is damaged is left out. */
export function readRestarts({ metadata }: KubeObject): PastRestart[] {
  const stored = parseJson(metadata.annotations?.[RESTARTS] ?? '');
  return listAt(stored, 'restarts')
    .slice(-MAX_RESTARTS_KEPT)
    .map((each) => ({
      at: Date.parse(stringAt(each, 'at') ?? ''),
      revisions: listAt(each, 'for').filter((revision) => typeof revision === 'string'),
    }))
    .filter(({ at }) => at > 0);
}

export function toWorkload(kind: WorkloadKind, object: KubeObject): Workload {
  const { metadata, spec, status } = object;
  const { wanted, all, updated, available } = countsOf(kind, object);
  const isObserved = (numberAt(status, 'observedGeneration') ?? 0) >= (metadata.generation ?? 0);
  const isRolling = !isObserved || updated < wanted || updated < all;
  const said = [metadata, at(spec, 'template', 'metadata')].flatMap(
    (each) => stringAt(each, 'annotations', RESTART) ?? [],
  );
  const pod = at(spec, 'template', 'spec');
  return {
    kind,
    namespace: metadata.namespace ?? '',
    name: metadata.name,
    uid: metadata.uid,
    version: metadata.resourceVersion,
    consent: said.length === 0 ? 'unsaid' : said.every((value) => value.trim() === 'true') ? 'given' : 'refused',
    selector: at(spec, 'selector'),
    secrets: [...mountsOf(pod).map(({ secret }) => secret), ...secretsInEnvironment(pod)],
    frozen: frozenBy(object),
    rollout: isRolling ? 'rolling' : available < wanted ? 'degraded' : 'complete',
    interruptedBy: interruptedBy(kind, spec, wanted, available),
    restarts: readRestarts(object),
  };
}

function annotate(holder: unknown, pointer: string, name: string, value: string): PatchOperation {
  return at(holder, 'metadata', 'annotations')
    ? { op: 'add', path: `${pointer}/metadata/annotations/${name.replaceAll('/', '~1')}`, value }
    : { op: 'add', path: `${pointer}/metadata/annotations`, value: { [name]: value } };
}

/** The restart and its record are one conditional write, so no crash or second writer can repeat it. */
export function restartPatch(
  object: KubeObject,
  past: readonly PastRestart[],
  revisions: string[],
  now: number,
): PatchOperation[] {
  const restarts = [...past, { at: Math.floor(now / SECOND) * SECOND, revisions }]
    .slice(-MAX_RESTARTS_KEPT)
    .map((each) => ({ at: timestamp(each.at), for: each.revisions }));
  const path = ['f:spec', 'f:template', 'f:metadata', 'f:annotations', `f:${RESTARTED_AT}`];
  const isDeclared = object.metadata.managedFields?.some(
    ({ operation, fieldsV1 }) => operation === 'Apply' && at(fieldsV1, ...path),
  );
  const name = isDeclared ? OUR_RESTARTED_AT : RESTARTED_AT;
  return [
    { op: 'replace', path: '/metadata/resourceVersion', value: object.metadata.resourceVersion },
    annotate(object, '', RESTARTS, JSON.stringify({ version: FORMAT_VERSION, restarts })),
    annotate(at(object, 'spec', 'template'), '/spec/template', name, timestamp(now)),
  ];
}
