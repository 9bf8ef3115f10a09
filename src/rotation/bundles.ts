// What Bundles put in the way of a rotation. Pure: each function gives one phrase for each obstacle.
import { DISTRUST } from '../base/annotations.ts';
import type { BundleReport } from '../bundles/snapshot.ts';
import { idsOf } from '../injector/target-index.ts';
import { listSome } from '../issuer/lifecycle/gate.ts';
import type { KubeObject } from '../kube/resource.ts';
import type { Certificate } from '../pki/certificate.ts';
import { type Consumer, useOf } from '../workloads/consumers.ts';
import { isEnding, objectsTakenBy } from '../workloads/pod.ts';
import { type Issued, secretNameOf } from './issued.ts';

type BundleReports = readonly BundleReport[];

function holds({ held }: BundleReport, sha256: string | undefined): boolean {
  return held.some((each) => each.sha256 === sha256);
}

/** Those that read the `ca.crt` of any of these Secrets, and have copies. */
export function bundlesReading(secrets: readonly Issued[], bundles: BundleReports): BundleReport[] {
  const ids = new Set(bundles.length > 0 ? secrets.flatMap(({ secret }) => idsOf(secret)) : []);
  return bundles.filter(({ hasCopies, sources }) => hasCopies && sources.some((id) => ids.has(id)));
}

function whyBehind({ name, condition, stale, refused }: BundleReport): string[] {
  if (stale.length === 0 || refused) return [];
  const cause = condition.reason === 'Pending' ? '' : ` (${condition.reason})`;
  return [`Bundle ${name} has not reached ${listSome(stale)}${cause}`];
}

/** A copy that is refused holds nothing up, and one that does not exist has no client. */
export function lackingBundles(secret: Issued, bundles: BundleReports, ca: Certificate): string[] {
  return bundlesReading([secret], bundles).flatMap((bundle) => {
    if (!holds(bundle, ca.sha256)) return [`Bundle ${bundle.name} does not hold it (${bundle.condition.reason})`];
    // Once the old CA has left the Secret, the copies lag for that reason.
    return secret.published.length > 1 ? whyBehind(bundle) : [];
  });
}

/** Those that have one of the `old` CAs from elsewhere than a `ca.crt` of these Secrets, and so would not get `ca` in time. */
export function pastedBundles(
  secrets: readonly Issued[],
  bundles: BundleReports,
  old: readonly string[],
  ca?: Certificate,
): string[] {
  const reading = bundlesReading(secrets, bundles);
  return bundles
    .filter((bundle) => bundle.hasCopies && !reading.includes(bundle) && !holds(bundle, ca?.sha256))
    .filter((bundle) => old.some((sha256) => holds(bundle, sha256)))
    .map(({ name }) => `Bundle ${name}`);
}

/** Those that have an old CA, whichever source they name. */
export function oldCaBundles(secrets: readonly Issued[], bundles: BundleReports, old: readonly string[]): string[] {
  const reading = bundlesReading(secrets, bundles);
  return bundles.flatMap((bundle) => {
    const { name, hasCopies, held, given, condition } = bundle;
    if (!hasCopies) return [];
    const kept = old.filter((sha256) => holds(bundle, sha256));
    if (kept.length > 0) {
      const isGiven = given.some(({ sha256 }) => kept.includes(sha256));
      const fix = isGiven ? 'take it out of its sources' : `annotate it ${DISTRUST}=${kept.join(',')}`;
      return [`Bundle ${name} still trusts it (${fix})`];
    }
    if (held.length === 0 && reading.includes(bundle))
      return [`Bundle ${name} may still trust it (${condition.reason})`];
    // One whose source has just been corrected may have had it until now.
    return condition.reason === 'Pending' || reading.includes(bundle) ? whyBehind(bundle) : [];
  });
}

/** What a rotation went on without, as sentences. */
export function bundleCaveats(secrets: readonly Issued[], bundles: BundleReports): string[] {
  const refusing = bundlesReading(secrets, bundles).flatMap(({ name, refused, stale }) =>
    refused && stale.length > 0
      ? `Refused: Bundle ${name} cannot write ${listSome(stale)}, where the old CA may stay. "cainjector status bundle/${name} -o wide" says why.`
      : [],
  );
  const unread = bundles.filter(({ isRead }) => !isRead).map(({ name }) => name);
  const cause = bundles.some(({ pause }) => pause)
    ? 'trust-manager keeps them'
    : 'you may not read them, or nothing keeps them';
  const unchecked = `Not checked: the sources and copies of Bundle ${listSome(unread)}, since ${cause}.`;
  return unread.length > 0 ? [...refusing, unchecked] : refusing;
}

/** A transform for a list of Pods: those that take the `ca.crt` of these Secrets through a copy. Undefined if none can. */
export function copyConsumers(
  secrets: readonly Issued[],
  bundles: BundleReports,
): ((pod: KubeObject) => Consumer[]) | undefined {
  const routes = secrets.flatMap((each) =>
    bundlesReading([each], bundles).map(({ copies }) => ({ secret: secretNameOf(each.secret), copies })),
  );
  if (routes.length === 0) return undefined;
  return (pod) =>
    (isEnding(pod) ? [] : objectsTakenBy(pod.spec)).flatMap(({ kind, name, isFrozen }) =>
      routes
        .filter(({ copies }) => copies[kind] === name)
        .map(({ secret }) => ({ ...useOf(pod), secret, needsRestart: isFrozen, through: `${kind} ${name}` })),
    );
}
