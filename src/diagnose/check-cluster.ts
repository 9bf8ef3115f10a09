import type { Unlisted } from '../injector/injector.ts';
import { queryFor } from '../injector/targets/watch.ts';
import type { Client } from '../kube/client/client.ts';
import { discover } from '../kube/discovery.ts';
import type { KubeObject } from '../kube/resource.ts';
import { extraKind, type ExtraTarget, type TargetKind } from '../injector/targets/kinds.ts';
import { assessInjection } from './injection/assess.ts';
import { injectionRemarks } from './checks/injection.ts';
import { report, type Report } from './report.ts';
import { unlistedKind } from './injection/status.ts';
import { isOfInterest, type Subject, toSubject } from './subject.ts';
import { withEvents } from './injection/events.ts';
import { lookUp, type CheckContext } from './context.ts';

function listKind(kind: TargetKind, world: CheckContext): Promise<Subject[] | Error> {
  const { settings } = world;
  const transform = (object: KubeObject): Subject | undefined => {
    const suspect = object.metadata.deletionTimestamp ? undefined : toSubject(kind, object);
    return suspect && (settings.targetName || isOfInterest(suspect)) ? suspect : undefined;
  };
  // Whole objects, since the metadata of an unannotated CRD does not show its conversion webhook.
  return lookUp(world, { ...queryFor(kind, settings), metadataOnly: false }, transform);
}

function listExtra(extra: ExtraTarget, client: Client, world: CheckContext): Promise<Subject[] | Error> {
  return discover(client, extra.resource, world.signal).then(
    (served) => (served ? listKind(extraKind(extra, served), world) : []),
    (error: Error) => error,
  );
}

export async function checkCluster(client: Client, world: CheckContext): Promise<Report & { unlisted: Unlisted[] }> {
  const { kinds, extraTargets } = world.settings;
  const lists = await Promise.all([
    ...kinds.map((kind) => listKind(kind, world)),
    ...extraTargets.map((extra) => listExtra(extra, client, world)),
  ]);
  const suspects = lists.flatMap((list) => (list instanceof Error ? [] : list));
  const unlisted = [...kinds, ...extraTargets].flatMap(({ resource }, index) => {
    const error = lists[index];
    return error instanceof Error ? [{ resource, error }] : [];
  });

  const appraisals = await assessInjection(suspects, world);
  const all = [...appraisals.values()];
  const told = await withEvents(
    client,
    all.map(({ status }) => status),
    world.signal,
  );
  all.forEach((appraisal, index) => (appraisal.status = told[index] ?? appraisal.status));

  const found = await report(suspects, appraisals, world, (suspect, appraisal) =>
    injectionRemarks(suspect, appraisal, world, () => false),
  );
  for (const each of unlisted)
    found.findings.push({ severity: 'info', code: 'NotChecked', name: '', ...unlistedKind(each) });
  return { ...found, unlisted };
}
