// Some problems show only to whoever writes, or has the controller's permissions. Its Events tell of those.
import { stringAt } from '../../base/json.ts';
import type { Reason } from '../../base/problem.ts';
import type { Client } from '../../kube/client/client.ts';
import { EVENTS } from '../../kube/events.ts';
import { list } from '../../kube/watch/list.ts';
import type { KubeObject } from '../../kube/resource.ts';
import type { ObservedStatus } from './status.ts';

const ONLY_THE_CONTROLLER_SEES: Reason[] = ['SourceForbidden', 'NotInjectable', 'Contested', 'WriteFailed'];

interface Told {
  uid: string;
  time: string;
  reason?: Reason;
  message: string;
}

function toldOf(event: KubeObject): Told | undefined {
  if (stringAt(event, 'source', 'component') !== 'cainjector') return undefined;
  return {
    uid: stringAt(event, 'involvedObject', 'uid') ?? '',
    time: stringAt(event, 'lastTimestamp') ?? '',
    reason: ONLY_THE_CONTROLLER_SEES.find((reason) => reason === event.reason),
    message: stringAt(event, 'message') ?? '',
  };
}

/** Gives each `Pending` target the reason that the controller last told of it, if that explains the lag. */
export async function withEvents(
  client: Client,
  standings: ObservedStatus[],
  signal: AbortSignal,
): Promise<ObservedStatus[]> {
  const lagging = standings.filter(({ reason }) => reason === 'Pending');
  const events: Told[] = [];
  let unread = '';
  for (const namespace of new Set(lagging.map((standing) => standing.namespace ?? 'default'))) {
    try {
      for (const told of (await list(client, { resource: EVENTS, namespace }, toldOf, signal)).items.values())
        events.push(told);
    } catch {
      unread = " The controller's Events may say why, but were not checked: you could not list them.";
    }
  }
  // Times are whole seconds. Within one, a problem is taken to follow an injection, since the target does lag.
  const rank = ({ time, reason }: Told): string => `${time}${reason ? 1 : 0}`;
  const latest = new Map(events.sort((a, b) => rank(a).localeCompare(rank(b))).map((told) => [told.uid, told]));
  return standings.map((standing) => {
    if (standing.reason !== 'Pending') return standing;
    const told = latest.get(standing.uid ?? '');
    return told?.reason
      ? { ...standing, reason: told.reason, message: `${told.message} (Told by the controller at ${told.time}.)` }
      : { ...standing, message: `${standing.message} If that lasts, see whether the controller runs.${unread}` };
  });
}
