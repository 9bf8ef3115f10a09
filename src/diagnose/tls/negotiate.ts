// Shakes hands as the API server would. Only a server that refuses that is dialled again, to learn why.
import type { Duplex } from 'node:stream';
import type { Clock } from '../../base/clock.ts';
import { hasGroup } from './context.ts';
import { exchange, type Exchange } from './exchange.ts';
import { chosenGroup, CLASSICAL, type Groups, POST_QUANTUM } from './key-exchange.ts';
import { type Offer, widened } from './offer.ts';
import { type Handshake, mayBeMismatch, mayLackGroup, outcomeOf, outcomeOfBoth, outcomeOfGroup } from './outcome.ts';

/** Opens a new connection for `use`, and closes it afterwards. */
export type WithConnection = <T>(use: (socket: Duplex) => Promise<T>) => Promise<T>;

/** The post-quantum key exchange without which the server makes no handshake, if we lack it. */
async function missingGroup(connected: WithConnection, host: string, offer: Offer): Promise<string | undefined> {
  const ask = async (groups: Groups): Promise<string | undefined> =>
    groups.size > 0 ? connected((socket) => chosenGroup(socket, host, groups)) : undefined;
  const missing = (isOffered: boolean): Groups =>
    new Map([...POST_QUANTUM].filter(([, name]) => !hasGroup(name) && offer.groups.includes(name) === isOffered));
  const group = (await ask(missing(true))) ?? (await ask(missing(false)));
  return group && !(await ask(CLASSICAL)) ? group : undefined;
}

/** Rejects if the first connection cannot be made, or is lost before the server answers. */
export async function negotiate(
  connected: WithConnection,
  host: string,
  offer: Offer,
  clock: Clock,
): Promise<Handshake> {
  const shake = (each: Offer): Promise<Exchange> => connected((socket) => exchange(socket, host, each, clock));
  const first = await shake(offer);
  if (!mayBeMismatch(first)) return outcomeOf(first);
  try {
    const outcome = outcomeOfBoth(offer, first, await shake(widened(offer)));
    const group = mayLackGroup(outcome) ? await missingGroup(connected, host, offer) : undefined;
    return group ? outcomeOfGroup(offer, group) : outcome;
  } catch {
    return outcomeOf(first);
  }
}
