// Whoever may edit a webhook's Service or an Issuer chooses where we dial. That must never be the node's metadata service.
import { lookup } from 'node:dns/promises';
import { BlockList, isIP, isIPv6 } from 'node:net';

/** Gives all the addresses of a DNS name. */
export type Resolve = (name: string) => Promise<string[]>;

const MAX_ADDRESSES = 4;

const linkLocal = new BlockList();
linkLocal.addSubnet('169.254.0.0', 16, 'ipv4');
linkLocal.addSubnet('fe80::', 10, 'ipv6');
// EC2's node-local services, which in IPv6 are outside the link-local range.
linkLocal.addSubnet('fd00:ec2::', 32, 'ipv6');

/** `BlockList` holds an IPv4-mapped address against the IPv4 rules. */
export function isLinkLocal(address: string): boolean {
  return linkLocal.check(address.replace(/%.*/, ''), isIPv6(address) ? 'ipv6' : 'ipv4');
}

export async function resolveName(name: string): Promise<string[]> {
  return (await lookup(name, { all: true })).map(({ address }) => address);
}

/** `connect` gets only addresses that were judged, never a name, whose second answer could differ. */
export function avoidingLinkLocal<To extends { address: string }, Socket>(
  connect: (destination: To, signal: AbortSignal) => Promise<Socket>,
  resolve: Resolve,
): typeof connect {
  // A lookup cannot be cancelled. While DNS hangs, each interval must not queue one more for the same name.
  const lookups = new Map<string, Promise<string[]>>();
  function addressesOf(name: string): Promise<string[]> {
    const pending = lookups.get(name) ?? resolve(name).finally(() => lookups.delete(name));
    lookups.set(name, pending);
    return pending;
  }

  return async (destination, signal) => {
    const { address: name } = destination;
    const addresses = isIP(name) ? [name] : await addressesOf(name);
    let failure: unknown = new Error(`cainjector never dials a link-local address, as ${addresses[0]} is`);
    for (const address of addresses.filter((each) => !isLinkLocal(each)).slice(0, MAX_ADDRESSES)) {
      signal.throwIfAborted();
      try {
        return await connect({ ...destination, address }, signal);
      } catch (error) {
        failure = error;
      }
    }
    throw failure;
  };
}
