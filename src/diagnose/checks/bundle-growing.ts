import { RETAIN, ROTATION } from '../../base/annotations.ts';
import { heldBy } from '../../injector/targets/target.ts';
import { without } from '../../pki/certificate.ts';
import type { Facts } from '../facts.ts';
import { type Finding, finding } from '../finding.ts';

const MAX_LEFTOVERS = 20;

/** In `merge`, a CA that is replaced at each deploy leaves a certificate behind each time. */
export function bundleGrowing({ subject, injection, is }: Facts): Finding[] {
  if (is === 'manifests' || !injection?.complete) return [];
  const { length } = without(heldBy(subject), injection.status.certificates);
  if (length < MAX_LEFTOVERS) return [];
  const message =
    `Its bundle holds ${length} certificates that no source gives any more, and each stays trusted until it expires. ` +
    `Annotate it with ${RETAIN}: 24h to drop them after a day, or with ${ROTATION}: replace to drop them at once.`;
  return [finding('warning', 'BundleGrowing', message)];
}
