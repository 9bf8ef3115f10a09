import { onAbort, sharedController } from '../base/abort.ts';
import type { Clock } from '../base/clock.ts';
import type { Client } from '../kube/client/client.ts';
import { listOnce } from '../kube/watch/lister-watcher.ts';
import { neverLeader } from '../kube/leadership.ts';
import { Injector, type Unlisted } from './injector.ts';
import type { Settings } from './settings.ts';
import type { TargetStatus } from './status.ts';

export interface Survey {
  statuses: TargetStatus[];
  unlisted: Unlisted[];
}

/** How every target stands now. It is the controller itself, reading everything once and never writing. */
export async function survey(client: Client, settings: Settings, clock: Clock, signal: AbortSignal): Promise<Survey> {
  const run = sharedController();
  const stopListening = onAbort(signal, () => run.abort());
  const context = { client, listerWatcher: listOnce(client), clock, settings, leadership: neverLeader, observer: {} };
  const controller = new Injector(context, run.signal);
  await controller.until(() => controller.settled, run.signal);
  const result = { statuses: controller.statuses(), unlisted: controller.unlisted() };
  stopListening();
  run.abort();
  await controller.drain();
  return result;
}
