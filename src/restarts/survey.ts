// The reads and the one write around the decision, for one namespace. The controller and `rotate --restart` share them.
import type { Clock } from '../base/clock.ts';
import { groupBy } from '../base/lists.ts';
import { existing } from '../diagnose/issuance.ts';
import { clusterInputs } from '../diagnose/inputs/cluster.ts';
import type { KnownLabels } from '../kube/labels.ts';
import type { Server } from '../diagnose/server.ts';
import type { Client } from '../kube/client/client.ts';
import type { ObjectReference } from '../kube/events.ts';
import { keyOf } from '../kube/names.ts';
import { type KubeObject, PODS, SECRETS } from '../kube/resource.ts';
import { list, type Query } from '../kube/watch/list.ts';
import { listOnce, lookUp } from '../kube/watch/lister-watcher.ts';
import {
  readRestarts,
  restartPatch,
  toWorkload,
  type Workload,
  WORKLOAD_KINDS,
  workloadOf,
  type WorkloadName,
  WORKLOADS,
} from '../workloads/workload.ts';
import { decide, isMet, type RestartCase, type RestartDecision, ROLLOUT_DEADLINE } from './decide.ts';
import type { History } from './history.ts';
import { type Need, type RunningPod, type TlsSecret, toRunningPod, toTlsSecret } from './need.ts';
import { type ServerSight, staleServerNeeds } from './sight.ts';

export interface SurveyContext {
  client: Client;
  /** The API server's, since Pods and Secrets are dated by that. */
  clock: Clock;
  signal: AbortSignal;
}

/** A workload, or whatever else some Pods belong to, and what is to be done about it. */
export interface Judged extends Pick<RestartCase, 'needs' | 'workload'> {
  /** Such as `Deployment shop/webhook`. */
  what: string;
  /** The workload, or else one of the Pods. */
  reference: ObjectReference;
  /** The workload as it was read. */
  object?: KubeObject;
  decision: RestartDecision;
}

export function describeWorkload(workload: WorkloadName): string {
  return `${workload.kind} ${keyOf(workload)}`;
}

export function referenceTo({ kind, namespace, name, uid }: Workload): ObjectReference {
  return { apiVersion: 'apps/v1', kind, namespace, name, uid };
}

/** Whether one of its webhooks could refuse a workload's new Pods. */
export function admitsPods({ interceptors }: Server): boolean {
  return interceptors.some(({ resources }) => resources.includes('pods') || resources.includes('replicasets'));
}

export async function readTlsSecret(
  { client, clock, signal }: SurveyContext,
  namespace: string,
  name: string,
): Promise<TlsSecret | undefined> {
  const object = await client.get({ resource: SECRETS, namespace, name }, { signal });
  return object && toTlsSecret(object, clock.now());
}

/** Keeps only the Pods that take one of these Secrets, or stand behind one of these servers. */
export async function readPods(
  { client, signal }: SurveyContext,
  namespace: string,
  secrets: readonly string[],
  servers: readonly ServerSight[] = [],
): Promise<RunningPod[]> {
  const names = new Set(
    servers.flatMap((each) => (each.namespace === namespace ? each.pods.map(({ name }) => name) : [])),
  );
  const keep = (object: KubeObject): RunningPod | undefined => {
    const pod = toRunningPod(object);
    return pod && (names.has(pod.name) || pod.secrets.some((secret) => secrets.includes(secret))) ? pod : undefined;
  };
  return [...(await list(client, { resource: PODS, namespace }, keep, signal)).items.values()];
}

function readObject(
  { client, signal }: SurveyContext,
  { kind, namespace, name }: WorkloadName,
): Promise<KubeObject | undefined> {
  return client.get({ resource: WORKLOADS[kind], namespace, name }, { signal });
}

export async function readWorkload(context: SurveyContext, name: WorkloadName): Promise<Workload | undefined> {
  const object = await readObject(context, name);
  return object && toWorkload(name.kind, object);
}

/** Whether it is rolling out a restart of ours, and still has time for that. */
export function isUnderWay(workload: Workload | undefined, now: number): boolean {
  const lastAt = workload?.restarts.at(-1)?.at ?? 0;
  return workload?.rollout !== 'complete' && Math.abs(now - lastAt) < ROLLOUT_DEADLINE;
}

/** A restart that another process began. Only metadata is listed, and a kind that may not be listed counts as idle. */
export async function findUnderWay(
  context: SurveyContext,
  where: Pick<Query, 'namespace' | 'exceptNamespaces'>,
): Promise<Workload | undefined> {
  const { client, clock, signal } = context;
  for (const kind of WORKLOAD_KINDS) {
    const query = { resource: WORKLOADS[kind], ...where, metadataOnly: true };
    const recent = await lookUp({ listerWatcher: listOnce(client), signal }, query, (object) => {
      const { namespace = '', name } = object.metadata;
      const isRecent = readRestarts(object).some(({ at }) => Math.abs(clock.now() - at) < ROLLOUT_DEADLINE);
      return isRecent ? { kind, namespace, name } : undefined;
    });
    for (const name of recent instanceof Error ? [] : recent) {
      const workload = await readWorkload(context, name);
      if (isUnderWay(workload, clock.now())) return workload;
    }
  }
  return undefined;
}

async function readNamespace({ client, signal }: SurveyContext, name: string): Promise<KnownLabels> {
  const found = await clusterInputs({ listerWatcher: listOnce(client), signal }).namespaceLabels(name);
  return {
    labels: new Map([...(existing(found) ?? []), ['kubernetes.io/metadata.name', name]]),
    partial: found instanceof Error,
  };
}

export interface SurveyPlan {
  namespace: string;
  /** From handshakes that were made just now. */
  servers: readonly ServerSight[];
  /** Secrets whose Pods may need a restart whatever they serve, and how to tell which do. */
  changed: readonly { secret: TlsSecret; needsOf(pods: readonly RunningPod[]): Need[] }[];
  /** Whether a Pod that serves another certificate than this Secret's is of concern. */
  covers(secret: string): boolean;
  /** When a stale Pod's time is up. It gets an id for the Pod and what it serves, and the revision that it lacks. */
  dueAt(id: string, revision: string): number;
  history: History;
  /** Workloads that were restarted, and may have no Pod with a need any more. */
  restarted: readonly Workload[];
  isAskedFor: boolean;
  /** Decides as if no Pod had time left, for a dry run. */
  looksAhead?: boolean;
}

/** Reads the Secrets, the Pods and their workloads, in that order, and decides for each workload that has a need. */
export async function survey(context: SurveyContext, plan: SurveyPlan): Promise<Judged[]> {
  const { namespace, servers, changed, isAskedFor } = plan;
  const local = servers.filter((server) => server.namespace === namespace);
  const secrets = new Map<string, TlsSecret>();
  for (const { stored, pods } of local) {
    if (!stored || secrets.has(stored.secret) || !plan.covers(stored.secret) || !pods.some(({ isStale }) => isStale))
      continue;
    const secret = await readTlsSecret(context, namespace, stored.secret);
    if (secret) secrets.set(secret.name, secret);
  }
  const names = [...secrets.keys(), ...changed.map(({ secret }) => secret.name)];
  if (names.length === 0) return [];
  const pods = await readPods(context, namespace, names, local);
  const needs = [
    ...staleServerNeeds(local, pods, secrets, (id, revision) => plan.dueAt(id, revision)),
    ...changed.flatMap((each) => each.needsOf(pods)),
  ].map((need) => (plan.looksAhead ? { ...need, dueAt: 0 } : need));
  if (needs.length === 0) return [];
  const unread = local.find((server) => server.unread)?.unread;
  if (unread) throw new Error(unread);

  const found = [];
  for (const group of groupBy(({ pod }) => pod.workload, needs)) {
    const [{ pod }] = group;
    const name = workloadOf(pod, namespace);
    const object = name && (await readObject(context, name));
    const workload = name && object && plan.history.recall(toWorkload(name.kind, object));
    const [first, ...others] = group.filter((need) => !isMet(workload, need));
    if (first) found.push({ needs: [first, ...others] as const, object, workload });
  }
  const labels = await readNamespace(context, namespace);
  const workloads = [...plan.restarted, ...found.flatMap(({ workload }) => workload ?? [])];
  return found.map((each) => {
    const {
      workload,
      needs: [{ pod }],
    } = each;
    const subject: RestartCase = {
      ...each,
      pods: pods.filter((other) => other.workload === pod.workload),
      servers,
      namespace: labels,
      neighbours: workloads.filter((other) => other.uid !== workload?.uid),
      isAskedFor,
    };
    const owner = pod.workload === `Pod ${pod.name}` ? '' : ` of ${pod.workload}`;
    return {
      ...each,
      what: workload ? describeWorkload(workload) : `Pod ${keyOf(pod)}${owner}`,
      reference: workload
        ? referenceTo(workload)
        : { apiVersion: 'v1', kind: 'Pod', namespace, name: pod.name, uid: pod.uid },
      decision: decide(subject, context.clock.now()),
    };
  });
}

/** Carries out a decision to restart. It rejects with a 409 if the workload has changed since it was judged. */
export async function restart(
  { client, clock, signal }: SurveyContext,
  judged: Judged,
  history: History,
): Promise<void> {
  const { workload, object, decision } = judged;
  if (!workload || !object || decision.is !== 'restart') throw new Error(`${judged.what} is not to be restarted`);
  const { kind, namespace, name } = workload;
  const operations = restartPatch(object, workload.restarts, decision.revisions, clock.now());
  const patched = await client.patch({ resource: WORKLOADS[kind], namespace, name }, operations, { signal });
  history.remember(toWorkload(kind, patched));
}
