// The handshakes that a restart goes by, for a command. The controller has the monitor make them.
import type { ClusterContext } from '../diagnose/context.ts';
import type { Dialer } from '../diagnose/dial.ts';
import { gatherFacts } from '../diagnose/gather.ts';
import { assessInjection } from '../diagnose/injection/assess.ts';
import { clusterInputs } from '../diagnose/inputs/cluster.ts';
import { type Subject, toSubject } from '../diagnose/subject.ts';
import { listKinds } from '../injector/snapshot.ts';
import { CALLED_KINDS, type TargetKind } from '../injector/targets/kinds.ts';
import type { KubeObject } from '../kube/resource.ts';
import { readKubernetesMinor } from '../kube/version.ts';
import { type ServerSight, sightsOf } from './sight.ts';
import { admitsPods } from './survey.ts';

/** Everything that makes the API server call someone, annotated or not. */
export async function listSubjects(context: ClusterContext): Promise<Subject[]> {
  const settings = { ...context.settings, kinds: CALLED_KINDS, extraTargets: [] };
  const keep = (kind: TargetKind, object: KubeObject): Subject | undefined => {
    const subject = object.metadata.deletionTimestamp ? undefined : toSubject(kind, object);
    return subject?.servers.length ? subject : undefined;
  };
  const { items, unlisted } = await listKinds({ ...context, settings }, keep, { metadataOnly: false });
  if (unlisted[0]) throw unlisted[0].error;
  return items;
}

/** The servers in the namespace, and those elsewhere that may stand in the way of a new Pod. */
export async function look(
  context: ClusterContext,
  all: readonly Subject[],
  namespace: string,
  dialer: Dialer,
): Promise<ServerSight[]> {
  const { client, clock, signal } = context;
  const subjects = all.filter(({ servers }) =>
    servers.some((server) => server.service?.namespace === namespace || admitsPods(server)),
  );
  const injections = await assessInjection(subjects, context);
  const kubernetesMinor = await readKubernetesMinor(client, signal);
  const options = { inputs: clusterInputs(context), clock, dialer, kubernetesMinor, leaseNamespace: namespace };
  const facts = await Promise.all(subjects.map((subject) => gatherFacts(subject, injections.get(subject), options)));
  signal.throwIfAborted();
  return facts.flatMap(sightsOf);
}
