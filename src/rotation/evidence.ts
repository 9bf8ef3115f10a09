// What stands in the way of each step of a rotation. Pure: each function gives one phrase for each obstacle.
import { X509Certificate } from 'node:crypto';
import { DISTRUST } from '../base/annotations.ts';
import { groupBy } from '../base/lists.ts';
import { messageOf } from '../base/text.ts';
import type { BundleReport } from '../bundles/snapshot.ts';
import type { Served } from '../diagnose/served.ts';
import type { Snapshot as Targets } from '../injector/snapshot.ts';
import { parseSources } from '../injector/sources/parse.ts';
import { targetsNaming } from '../injector/target-index.ts';
import { describe, heldBy, type Target, trustedBy } from '../injector/targets/target.ts';
import { signed } from '../issuer/lifecycle/chain.ts';
import { keyOf } from '../kube/names.ts';
import { nameOf } from '../kube/resource.ts';
import { type Certificate, distinct, without } from '../pki/certificate.ts';
import { covers, isCa, verify } from '../pki/verify/verify.ts';
import { bundlesReading } from './bundles.ts';
import type { Issued } from './issued.ts';

/** What one pass has read. */
export interface Observation {
  /** The Secret that takes the request. */
  root: Issued;
  /** Those of the Certificates under it. Each CA comes before what it signs. */
  below: Issued[];
  all: Issued[];
  targets: Targets;
  bundles: readonly BundleReport[];
}

const ISSUER_NAME = /^CN=cainjector CA [0-9a-f]{12}$/;
/** As in Go. */
const MAX_CHAIN = 10;

const signatures = new WeakMap<Certificate, Map<string, boolean>>();
const indexes = new WeakMap<Targets, Map<string, Target[]>>();

/** Each pass asks the same of thousands of certificates. */
function hasSigned(ca: Certificate, certificate: Certificate): boolean {
  const known = signatures.get(certificate) ?? new Map<string, boolean>();
  const answer = known.get(ca.sha256) ?? signed(ca, certificate);
  signatures.set(certificate, known.set(ca.sha256, answer));
  return answer;
}

export function includes(certificates: readonly Certificate[], sha256: string): boolean {
  return certificates.some((certificate) => certificate.sha256 === sha256);
}

/**
 * The nearest of these CAs that signatures lead to from the leaf. A cross-certificate leads on from a new root to the one
 * before it, so among both it is the new one. CAs that share a key come together.
 */
export function anchorsOf(chain: readonly Certificate[], cas: readonly Certificate[]): Certificate[] {
  let [reached, rest] = [chain.slice(0, 1), chain.slice(1, MAX_CHAIN)];
  while (reached.length > 0) {
    const anchors = cas.filter((ca) => reached.some((each) => each.sha256 === ca.sha256 || hasSigned(ca, each)));
    if (anchors.length > 0) return anchors;
    reached = rest.filter((parent) => reached.some((each) => hasSigned(parent, each)));
    rest = without(rest, reached);
  }
  return [];
}

/** Whether the leaf is signed under one of these CAs alone. Being under an old one says nothing of the new one. */
export function isUnder(chain: readonly Certificate[], cas: readonly Certificate[]): boolean {
  return anchorsOf(chain, cas).length > 0;
}

/** The targets by each object that their sources name. */
function indexOf(snapshot: Targets): Map<string, Target[]> {
  const known = indexes.get(snapshot);
  if (known) return known;
  const named = snapshot.targets.flatMap((target) => {
    const sources = parseSources(target.annotations);
    return Array.isArray(sources)
      ? sources.flatMap(({ object }) => (object ? { key: keyOf(object), target } : []))
      : [];
  });
  const index = new Map(
    groupBy(({ key }) => key, named).map((group) => [group[0].key, group.map(({ target }) => target)]),
  );
  indexes.set(snapshot, index);
  return index;
}

export function targetsOf(secrets: readonly Issued[], targets: Targets): Target[] {
  const index = indexOf(targets);
  const naming = secrets.flatMap(({ secret }) => {
    const { namespace, certificate = '' } = secret;
    const candidates = [secret.secret, certificate].flatMap((name) => index.get(keyOf({ namespace, name })) ?? []);
    return targetsNaming(secret, candidates);
  });
  return [...new Set(naming)];
}

function hasOneSource({ annotations }: Target): boolean {
  const sources = parseSources(annotations);
  return Array.isArray(sources) && sources.length === 1;
}

function publicKeyOf({ pem, sha256 }: Certificate): string {
  try {
    return new X509Certificate(pem).publicKey.export({ type: 'spki', format: 'pem' }).toString();
  } catch {
    // OpenSSL does not know the type of the key, so it is none of ours.
    return sha256;
  }
}

/** The roots in the CA's own `ca.crt`. A self-signed Certificate that is no CA may have an earlier issuer's there too. */
function ownRoots({ chain: [leaf], published }: Issued): readonly Certificate[] {
  if (!leaf || isCa(leaf) || !includes(published, leaf.sha256)) return published;
  return published.filter((root) => !isCa(root) || publicKeyOf(root) === publicKeyOf(leaf));
}

/**
 * The CAs that a rotation replaces: the CA's own roots, and their predecessors, which `merge` has kept in the targets. A
 * predecessor has the same key, or the same kind of name in a target that has no other source.
 *
 * A leaf may have been under another CA before, and that may have the same name. So in a leaf's target a name counts
 * only if no leaf's `ca.crt` has that root, and no target outside the tree does.
 */
export function oldCas({ root, below, all, targets, bundles }: Observation): string[] {
  const roots = ownRoots(root);
  const lineOf = ({ subject }: Certificate): string => (ISSUER_NAME.test(subject) ? 'cainjector CA' : subject);
  const [keys, lines] = [new Set(roots.map(publicKeyOf)), new Set(roots.map(lineOf))];
  const [own, inTree] = [new Set(targetsOf([root], targets)), new Set(targetsOf(all, targets))];
  const inLeaves = below.flatMap(({ published }) => published);
  const outside = targets.targets.filter((target) => !inTree.has(target)).flatMap(heldBy);
  const namesakes = [...inTree].filter(hasOneSource);
  const byName = [
    ...namesakes.filter((target) => own.has(target)).flatMap(heldBy),
    ...bundlesReading([root], bundles).flatMap(({ sources, held }) => (sources.length === 1 ? held : [])),
    ...without(namesakes.flatMap(heldBy), [...inLeaves, ...outside]),
  ].filter((ca) => lines.has(lineOf(ca)));
  const inBundles = bundlesReading(all, bundles).flatMap(({ held }) => held);
  const byKey = distinct([...inTree].flatMap(heldBy).concat(inLeaves, inBundles)).filter((ca) =>
    keys.has(publicKeyOf(ca)),
  );
  return distinct([...roots, ...byName, ...byKey]).map(({ sha256 }) => sha256);
}

/** Those of the old CAs that a Secret, a target or a Bundle still has. */
export function stillHeld({ all, targets, bundles }: Observation, old: readonly string[]): Certificate[] {
  const known = [
    ...all.flatMap(({ published }) => published),
    ...targets.targets.flatMap(heldBy),
    ...bundles.flatMap(({ held }) => held),
  ];
  return distinct(known).filter(({ sha256 }) => old.includes(sha256));
}

function unlistedKinds({ unlisted }: Targets): string[] {
  return unlisted.map(({ resource, error }) => `${nameOf(resource)} cannot be listed (${messageOf(error)})`);
}

export function lackingTargets(secret: Issued, targets: Targets, ca: Certificate): string[] {
  const lacking = targetsOf([secret], targets).filter((target) => !includes(trustedBy(target), ca.sha256));
  return [
    ...lacking.map((target) => `${describe(target)} ${target.body ? 'does not hold it' : 'cannot be read'}`),
    ...unlistedKinds(targets),
  ];
}

/** For a Certificate under the CA. It takes the first three steps by itself, once the CA signs. */
export function notReissued(issued: Issued, targets: Targets, ca: Certificate): string[] {
  const { secret, what, broken } = issued;
  const isSigned = isUnder(issued.chain, [ca]);
  if (broken && !isSigned) return [`Certificate ${secret.namespace}/${secret.certificate} is not reissued (${broken})`];
  if (!issued.annotations) return [issued.isDenied ? `you may not read ${what}` : `${what} does not exist`];
  if (!includes(issued.published, ca.sha256)) return [`${what} does not have the new CA in ca.crt`];
  const lacking = lackingTargets(issued, targets, ca);
  return lacking.length > 0 || isSigned ? lacking : [`${what} has the old certificate`];
}

/** A server with other names under another CA belongs to another source of its target, and is left out. */
export function staleServers(
  servers: readonly Served[],
  secrets: readonly Issued[],
  { ca, old, now }: { ca: Certificate; old: readonly Certificate[]; now: number },
): string[] {
  const obstacles = servers.flatMap(({ what, host, chain, unverified = '', down }) => {
    if (down) return [];
    if (!chain) return [unverified.replace(/\.$/, '')];
    if (isUnder(chain, [ca])) {
      const { errors, unjudged } = verify(chain, host, { anchors: [ca], what: 'the new CA' }, now);
      const text = errors[0]?.text ?? unjudged;
      return text ? [`${what} serves the new certificate, which ${text.replace(/\.$/, '')}`] : [];
    }
    if (isUnder(chain, old)) return [`${what} still serves the old certificate`];
    const isOurs = secrets.some(({ chain: [leaf] }) => leaf && covers(leaf, host));
    return isOurs ? [`${what} serves a certificate from another CA`] : [];
  });
  return [...new Set(obstacles)];
}

export function oldAmong(certificates: readonly Certificate[], old: readonly string[]): string[] {
  return old.filter((sha256) => includes(certificates, sha256));
}

/** Those of `among` that have an old CA, whichever source they name: the old key works wherever its CA is left. */
export function oldCaHolders(
  { all, targets }: Observation,
  among: readonly Target[],
  old: readonly string[],
): string[] {
  const own = new Set(targetsOf(all, targets));
  const holders = among.flatMap((target) => {
    if (!target.body) return [`${describe(target)} cannot be read`];
    const kept = oldAmong(heldBy(target), old);
    if (kept.length === 0) return [];
    // The source's annotation cannot remove what another source may have given.
    const needsOwn = !hasOneSource(target) || (target.kind.readByApiServer && !own.has(target));
    const fix = needsOwn ? ` (see that no other source gives it, and annotate it ${DISTRUST}=${kept.join(',')})` : '';
    return [`${describe(target)} still trusts it${fix}`];
  });
  return [...holders, ...unlistedKinds(targets)];
}
