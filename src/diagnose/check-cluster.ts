import type { Unlisted } from '../injector/snapshot.ts';
import { extraKind, type ExtraTarget, type TargetKind } from '../injector/targets/kinds.ts';
import { queryFor } from '../injector/targets/watch.ts';
import type { Client } from '../kube/client/client.ts';
import { discover } from '../kube/discovery.ts';
import type { KubeObject } from '../kube/resource.ts';
import { readKubernetesMinor } from '../kube/version.ts';
import { type CheckContext, lookUp } from './context.ts';
import { diagnose } from './diagnose.ts';
import { gatherFacts, type GatherOptions } from './gather.ts';
import { assessInjection } from './injection/assess.ts';
import { withEvents } from './injection/events.ts';
import { unlistedKind } from './injection/status.ts';
import { clusterInputs, serviceWarnings } from './inputs/cluster.ts';
import { type CheckReport, toReport } from './report.ts';
import { isOfInterest, type Subject, toSubject } from './subject.ts';

export interface CheckOptions extends Omit<GatherOptions, 'inputs' | 'clock' | 'kubernetesMinor'> {
  ignore: readonly string[];
}

function listKind(kind: TargetKind, context: CheckContext): Promise<Subject[] | Error> {
  const { settings } = context;
  const transform = (object: KubeObject): Subject | undefined => {
    const subject = object.metadata.deletionTimestamp ? undefined : toSubject(kind, object);
    return subject && (settings.targetName || isOfInterest(subject)) ? subject : undefined;
  };
  // Whole objects, since the metadata of an unannotated CRD does not show its conversion webhook.
  return lookUp(context, { ...queryFor(kind, settings), metadataOnly: false }, transform);
}

function listExtra(extra: ExtraTarget, client: Client, context: CheckContext): Promise<Subject[] | Error> {
  return discover(client, extra.resource, context.signal).then(
    (served) => (served ? listKind(extraKind(extra, served), context) : []),
    (error: Error) => error,
  );
}

export async function checkCluster(
  client: Client,
  context: CheckContext,
  options: CheckOptions,
): Promise<CheckReport & { unlisted: Unlisted[] }> {
  const { settings, clock, signal } = context;
  const { kinds, extraTargets } = settings;
  const lists = await Promise.all([
    ...kinds.map((kind) => listKind(kind, context)),
    ...extraTargets.map((extra) => listExtra(extra, client, context)),
  ]);
  const subjects = lists.flatMap((list) => (list instanceof Error ? [] : list));
  const unlisted = [...kinds, ...extraTargets].flatMap(({ resource }, index) => {
    const error = lists[index];
    return error instanceof Error ? [{ resource, error }] : [];
  });

  const injections = await assessInjection(subjects, { ...context, client });
  const results = [...injections.values()];
  const explained = await withEvents(
    client,
    results.map(({ status }) => status),
    signal,
  );
  results.forEach((result, index) => (result.status = explained[index] ?? result.status));

  const inputs = { ...clusterInputs(context), lastWarning: serviceWarnings(client, signal) };
  const kubernetesMinor = subjects.length > 0 ? await readKubernetesMinor(client, signal) : undefined;
  const diagnoses = subjects.map(async (subject) => {
    const facts = await gatherFacts(subject, injections.get(subject), { ...options, inputs, clock, kubernetesMinor });
    return [subject, diagnose(facts, options.ignore)] as const;
  });
  const report = toReport(await Promise.all(diagnoses));
  if (!options.ignore.includes('NotChecked'))
    for (const each of unlisted)
      report.findings.push({ severity: 'info', code: 'NotChecked', name: '', ...unlistedKind(each) });
  return { ...report, unlisted };
}
