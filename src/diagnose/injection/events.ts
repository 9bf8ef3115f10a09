// Some problems show only to whoever writes, or has the controller's permissions. Its Events report those.
import { OVER_BUDGET_EVENT } from '../../base/annotations.ts';
import { stringAt } from '../../base/json.ts';
import type { Reason } from '../../base/problem.ts';
import { EVENTS } from '../../kube/events.ts';
import { list } from '../../kube/watch/list.ts';
import type { KubeObject } from '../../kube/resource.ts';
import type { ClusterContext } from '../context.ts';

const ONLY_THE_CONTROLLER_SEES: Reason[] = ['SourceForbidden', 'NotInjectable', 'Contested', 'WriteFailed'];

interface Reported {
  uid: string;
  time: string;
  reason?: Reason;
  message: string;
}

function toReported(event: KubeObject): Reported | undefined {
  if (stringAt(event, 'source', 'component') !== 'cainjector') return undefined;
  return {
    uid: stringAt(event, 'involvedObject', 'uid') ?? '',
    time: stringAt(event, 'lastTimestamp') ?? '',
    // Only the controller holds all of a namespace's sources at once.
    reason: event.metadata.annotations?.[OVER_BUDGET_EVENT]
      ? 'SourceInvalid'
      : ONLY_THE_CONTROLLER_SEES.find((reason) => reason === event.reason),
    message: stringAt(event, 'message') ?? '',
  };
}

/** Gives each `Pending` target the reason that the controller last reported for it, if that explains the lag. */
export async function withEvents<Status extends { namespace?: string; uid?: string; reason: string; message: string }>(
  { client, signal }: ClusterContext,
  statuses: Status[],
): Promise<Status[]> {
  const lagging = statuses.filter(({ reason }) => reason === 'Pending');
  const events: Reported[] = [];
  let unread = '';
  for (const namespace of new Set(lagging.map((status) => status.namespace ?? 'default'))) {
    try {
      for (const event of (await list(client, { resource: EVENTS, namespace }, toReported, signal)).items.values())
        events.push(event);
    } catch {
      unread = " The controller's Events may say why, but were not checked: you could not list them.";
    }
  }
  // Times are whole seconds. Within one, a problem is taken to follow an injection, since the target does lag.
  const rank = ({ time, reason }: Reported): string => `${time}${reason ? 1 : 0}`;
  const latest = new Map(events.sort((a, b) => rank(a).localeCompare(rank(b))).map((event) => [event.uid, event]));
  return statuses.map((status) => {
    if (status.reason !== 'Pending') return status;
    const event = latest.get(status.uid ?? '');
    return event?.reason
      ? { ...status, reason: event.reason, message: `${event.message} (Told by the controller at ${event.time}.)` }
      : { ...status, message: `${status.message} If that lasts, see whether the controller runs.${unread}` };
  });
}
