import { listKinds, type Unlisted } from '../injector/snapshot.ts';
import type { TargetKind } from '../injector/targets/kinds.ts';
import { keyOf } from '../kube/names.ts';
import type { KubeObject } from '../kube/resource.ts';
import { readKubernetesMinor } from '../kube/version.ts';
import type { ClusterContext } from './context.ts';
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

export async function checkCluster(
  context: ClusterContext,
  options: CheckOptions,
): Promise<CheckReport & { unlisted: Unlisted[]; covered: Map<string, boolean> }> {
  const { client, settings, clock, signal } = context;
  const transform = (kind: TargetKind, object: KubeObject): Subject | undefined => {
    const subject = object.metadata.deletionTimestamp ? undefined : toSubject(kind, object);
    return subject && (settings.targetName || isOfInterest(subject)) ? subject : undefined;
  };
  // Whole objects, since the metadata of an unannotated CRD does not show its conversion webhook.
  const { items: subjects, unlisted } = await listKinds(context, transform, { metadataOnly: false });

  const injections = await assessInjection(subjects, context);
  const results = [...injections.values()];
  const explained = await withEvents(
    context,
    results.map(({ status }) => status),
  );
  results.forEach((result, index) => (result.status = explained[index] ?? result.status));

  const inputs = { ...clusterInputs(context), lastWarning: serviceWarnings(client, signal) };
  const kubernetesMinor = subjects.length > 0 ? await readKubernetesMinor(client, signal) : undefined;
  const covered = new Map<string, boolean>();
  const diagnoses = subjects.map(async (subject) => {
    const facts = await gatherFacts(subject, injections.get(subject), { ...options, inputs, clock, kubernetesMinor });
    const diagnosis = diagnose(facts, options.ignore);
    const fails = diagnosis.findings.some(({ severity }) => severity === 'error');
    for (const each of facts.issuances)
      if (each.kind === 'Certificate') covered.set(keyOf(each), fails || covered.get(keyOf(each)) === true);
    return [subject, diagnosis] as const;
  });
  const report = toReport(await Promise.all(diagnoses));
  if (!options.ignore.includes('NotChecked'))
    for (const each of unlisted)
      report.findings.push({ severity: 'info', code: 'NotChecked', name: '', ...unlistedKind(each) });
  return { ...report, unlisted, covered };
}
