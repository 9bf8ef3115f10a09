import type { Clock } from '../base/clock.ts';
import type { Client } from '../kube/client/client.ts';
import { listOnce } from '../kube/watch/lister-watcher.ts';
import type { Settings } from './settings.ts';
import { assessTargets, listTargets, type Unlisted } from './snapshot.ts';
import { statusOf, type TargetStatus } from './status.ts';
import { writeFailed } from './write.ts';

export interface Survey {
  statuses: TargetStatus[];
  unlisted: Unlisted[];
}

/** The status of every target now, with no write and no watch. */
export async function survey(client: Client, settings: Settings, clock: Clock, signal: AbortSignal): Promise<Survey> {
  const context = { client, listerWatcher: listOnce(client), clock, settings };
  const { targets, unfetched, unlisted } = await listTargets(context, signal);
  const statuses = [...(await assessTargets(targets, context, signal))].map(([target, planned]) =>
    statusOf(target, planned, unfetched.has(target) ? writeFailed(target, unfetched.get(target)) : undefined),
  );
  return { statuses, unlisted };
}
