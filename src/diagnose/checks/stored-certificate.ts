import { keyOf } from '../../kube/names.ts';
import type { Facts, ServerFacts } from '../facts.ts';
import type { Finding } from '../finding.ts';
import { verdictFindings } from './verdict.ts';

/** The certificate in the server's Secret. It stands in for a handshake, or shows what a restart would bring. */
export function storedCertificate(
  { intended, presented, stored }: ServerFacts,
  { subject, is, now }: Facts,
): Finding[] {
  if (!intended) return [];
  const what = `The certificate in ${intended.key} of Secret ${keyOf(intended.secret)}`;
  if (presented.length === 0) {
    // An operator that keeps its own bundle may replace what its manifests ship.
    const uncertain = intended.isAnothers || (is === 'manifests' && !subject.target);
    return verdictFindings(what, intended, uncertain ? 'warning' : 'error', now);
  }
  const served = new Set(presented.map(({ chain }) => chain[0].sha256));
  if (intended.isAnothers || stored.some(({ chain }) => served.has(chain[0].sha256))) return [];
  const reported = presented.flatMap((each) => verdictFindings('', each, 'error', now)).map(({ code }) => code);
  return verdictFindings(what, intended, 'warning', now).filter(({ code }) => !reported.includes(code));
}
