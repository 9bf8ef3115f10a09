// The CAs that a merged bundle still holds, that no source gives, and that the Pods behind it can do without. Pure.
import { MINUTE } from '../../base/clock.ts';
import type { Released } from '../../injector/plan.ts';
import { keyOf } from '../../kube/names.ts';
import { type Certificate, without } from '../../pki/certificate.ts';
import { type Chain, verify } from '../../pki/verify/verify.ts';
import type { Facts, ServerFacts } from '../facts.ts';
import { routedEndpoints } from '../route.ts';
import { stateOf } from '../state.ts';

export interface UnneededCas {
  /** The host and port that were verified. */
  server: string;
  /** The JSON pointers of the fields that it is verified against. */
  fields: string[];
  sha256s: string[];
  /** The longest that is set on a Certificate or Service that this server depends on. */
  overlap?: number;
}

/** Whether every ready Pod was dialled, and verified. A URL, or an endpoint that is no Pod, may have any number behind it. */
function isSeenWhole(server: ServerFacts, facts: Facts): boolean {
  const { route, peers } = server;
  const ready = routedEndpoints(route).filter((endpoint) => endpoint.ready);
  return (
    ready.length > 0 &&
    ready.length === peers.length &&
    peers.every(({ pod }) => pod) &&
    stateOf(server, facts) === 'verified'
  );
}

function unneededBy(each: ServerFacts, facts: Facts, given: readonly Certificate[]): Certificate[] {
  const { server, presented, intended } = each;
  const held = server.bundle?.certificates ?? [];
  const leftovers = without(held, given);
  if (leftovers.length === 0 || !isSeenWhole(each, facts)) return [];
  const verifies = (chain: Chain, anchors: readonly Certificate[]): boolean => {
    const { errors, unjudged } = verify(chain, server.host, { anchors, what: '' }, facts.now, facts.kubernetesMinor);
    return errors.length === 0 && !unjudged;
  };
  // The next Pod to start will serve what the Secret holds.
  const chains = [...presented, ...(intended ? [intended] : [])].map(({ chain }) => chain);
  const dependent = chains.filter((chain) => !verifies(chain, without(held, leftovers)));
  return leftovers.filter((ca) => !dependent.some((chain) => verifies(chain, [ca])));
}

/** What is set for another server of the same object does not count. */
function overlapOf(server: ServerFacts, { servers, issuances }: Facts): number | undefined {
  const servedBy = ({ intended }: ServerFacts): string | undefined => intended && keyOf(intended.secret);
  const others = new Set(
    servers.flatMap((each) => servedBy(each) ?? []).filter((secret) => secret !== servedBy(server)),
  );
  const overlaps = issuances
    .filter(({ secretName }) => !secretName || !others.has(keyOf(secretName)))
    .flatMap((each) => (each.kind === 'Service' ? each.service : each.certificate).overlap ?? []);
  return overlaps.length > 0 ? Math.max(...overlaps) : undefined;
}

/** Undefined when there are none. */
export function unneededCas(facts: Facts): UnneededCas[] | undefined {
  const { injection, servers } = facts;
  if (!injection?.complete) return undefined;
  const found = servers.flatMap((each) => {
    const { host, port, pointers } = each.server;
    const sha256s = unneededBy(each, facts, injection.status.certificates).map(({ sha256 }) => sha256);
    const fields = pointers.map((pointer) => `${pointer}/caBundle`);
    return sha256s.length > 0 ? [{ server: `${host}:${port}`, fields, sha256s, overlap: overlapOf(each, facts) }] : [];
  });
  return found.length > 0 ? found : undefined;
}

/** Since when every run has found each of one object's leftovers unneeded. Times are monotonic. */
export class LeftoverTimes {
  #since = new Map<string, number>();
  #lastRun = 0;

  constructor(private readonly interval: number) {}

  /** Takes the result of a run, and gives those that have been unneeded for the overlap. */
  due(unneeded: readonly UnneededCas[], defaultOverlap: number, now: number): Released {
    // Nothing is known of a time in which nobody looked.
    const before = now - this.#lastRun <= 2 * this.interval + MINUTE ? this.#since : undefined;
    [this.#since, this.#lastRun] = [new Map<string, number>(), now];
    const released = new Map<string, ReadonlySet<string>>();
    for (const { server, fields, sha256s, overlap = defaultOverlap } of unneeded) {
      const due = sha256s.filter((sha256) => {
        const since = before?.get(`${server} ${sha256}`) ?? now;
        this.#since.set(`${server} ${sha256}`, since);
        return now - since >= overlap;
      });
      if (due.length > 0) for (const field of fields) released.set(field, new Set(due));
    }
    return released;
  }
}
