// What the monitor keeps of a diagnosis until the next one. Pure.
import { longestLived } from '../../pki/certificate.ts';
import type { Validity } from '../../pki/sign.ts';
import { firstToExpire } from '../checks/expiry.ts';
import type { Diagnosis } from '../diagnose.ts';
import type { Facts } from '../facts.ts';
import { finding, type Finding } from '../finding.ts';
import type { ServerState } from '../state.ts';
import type { Subject } from '../subject.ts';
import { type UnneededCas, unneededCas } from './leftovers.ts';

export interface MonitorResult {
  findings: Finding[];
  /** How many of its Pods and URLs are in each state. */
  servers: Record<ServerState, number>;
  /** The first certificate to expire along any chain that was presented. */
  served?: Validity;
  /** The last certificate to expire in its bundle. Of several bundles, the one that ends first counts. */
  bundle?: Validity;
  /** The message of the problem that the injector reports by itself. */
  injectorSays?: string;
  /** Absent when there are none. */
  unneeded?: UnneededCas[];
}

function bundleOf({ servers }: Subject): Validity | undefined {
  return firstToExpire(servers.map(({ bundle }) => longestLived(bundle?.certificates ?? [])));
}

export function toResult(facts: Facts, { findings, servers }: Diagnosis): MonitorResult {
  const { subject, injection } = facts;
  const counts = { verified: 0, failing: 0, unverified: 0 };
  // A failure whose every cause the object's annotation ignores must not page.
  for (const { endpoints, excused } of servers)
    for (const state of endpoints) counts[state === 'failing' && excused ? 'unverified' : state]++;
  return {
    findings,
    servers: counts,
    served: firstToExpire(servers.map(({ expiring }) => expiring)),
    bundle: bundleOf(subject),
    injectorSays: injection?.status.message,
    unneeded: unneededCas(facts),
  };
}

export function uncheckedResult(subject: Subject, message: string): MonitorResult {
  return {
    findings: [finding('info', 'NotChecked', message)],
    servers: { verified: 0, failing: 0, unverified: subject.servers.length },
    bundle: bundleOf(subject),
  };
}
