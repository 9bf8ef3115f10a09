import { timestamp } from '../../base/text.ts';
import { longestLived } from '../../pki/certificate.ts';
import { nameIn, whyUnjudged, whyUnusable } from '../../pki/verify/verify.ts';
import type { Facts, ServerFacts } from '../facts.ts';
import { type Finding, finding } from '../finding.ts';
import { expiresSoon } from './expiry.ts';

/** With no serving certificate to go by, a bundle is as good as the longest-lived CA in it that Go can use. */
export function bundleAlone({ trust, presented, intended }: ServerFacts, facts: Facts): Finding[] {
  const { subject, is, now, kubernetesMinor } = facts;
  const [first] = trust?.anchors ?? [];
  if (!trust || !first || intended || presented.length > 0) return [];
  // Some operators ship a dummy CA, and replace it when they start.
  const isShipped = is === 'manifests' && !subject.target;
  const report = (code: Finding['code'], text: string, fix: string): Finding[] => [
    isShipped
      ? finding('warning', code, `${text} That is fine if its operator injects its own. ${fix}`)
      : finding('error', code, `${text} ${fix}`),
  ];
  const last = longestLived(trust.anchors.filter((anchor) => !whyUnusable(anchor, kubernetesMinor)));
  const unusable = last ? undefined : whyUnusable(first, kubernetesMinor);
  if (unusable)
    return report(unusable.code, `The CA ${nameIn(first.subject)} in ${trust.what} ${unusable.text}`, unusable.fix);
  const what = `The last CA in ${trust.what}`;
  const unjudged = last?.needsNewerGo && whyUnjudged(last, kubernetesMinor);
  if (!last || last.notAfter >= now)
    return [
      ...(unjudged ? [finding('info', 'NotChecked', `${what} ${unjudged}`)] : []),
      ...expiresSoon(what, last, now),
    ];
  return report('ServingExpired', `${what} expired at ${timestamp(last.notAfter)}.`, 'Put a current CA there.');
}
