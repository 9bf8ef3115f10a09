// What stands in the way of each step of a rotation. Pure: each function gives one phrase for each obstacle.
import { X509Certificate } from 'node:crypto';
import { DISTRUST } from '../base/annotations.ts';
import { messageOf } from '../base/text.ts';
import type { Served } from '../diagnose/served.ts';
import type { Snapshot as Targets } from '../injector/snapshot.ts';
import { parseSources } from '../injector/sources/parse.ts';
import { type IssuedSecret, targetsNaming } from '../injector/target-index.ts';
import { describe, heldBy, type Target, trustedBy } from '../injector/targets/target.ts';
import { signerAmong } from '../issuer/lifecycle/chain.ts';
import { bundleIn } from '../issuer/stores/format.ts';
import type { Contents } from '../issuer/stores/store.ts';
import { keyOf } from '../kube/names.ts';
import { nameOf } from '../kube/resource.ts';
import { type Certificate, distinct } from '../pki/certificate.ts';
import { readField } from '../pki/field.ts';
import { covers, verify } from '../pki/verify/verify.ts';
import { secretNameOf } from './subject.ts';

/** The certificates of one Secret. */
export interface Issued {
  secret: IssuedSecret;
  /** `Secret NS/NAME`. */
  what: string;
  /** From `tls.crt`. */
  chain: readonly Certificate[];
  /** From `ca.crt`. */
  published: readonly Certificate[];
  /** Absent when the Secret does not exist. */
  annotations?: Contents['annotations'];
}

/** What one pass has read. */
export interface Observation<Secret extends Issued = Issued> {
  /** The Secret that takes the request. */
  root: Secret;
  /** Those of the Certificates under it. */
  below: Secret[];
  all: Secret[];
  targets: Targets;
}

const ISSUER_NAME = /^CN=cainjector CA [0-9a-f]{12}$/;

export function issuedIn(secret: IssuedSecret, contents: Contents | undefined): Issued {
  return {
    secret,
    what: `Secret ${keyOf(secretNameOf(secret))}`,
    chain: readField(contents?.files['tls.crt'] ?? Buffer.of()).certificates,
    published: contents ? bundleIn(contents) : [],
    annotations: contents?.annotations,
  };
}

export function includes(certificates: readonly Certificate[], sha256: string): boolean {
  return certificates.some((certificate) => certificate.sha256 === sha256);
}

export function chainsTo(chain: readonly Certificate[], cas: readonly Certificate[]): boolean {
  return chain.some((certificate) => includes(cas, certificate.sha256) || signerAmong(cas, certificate));
}

export function targetsOf(secrets: readonly Issued[], { targets }: Targets): Target[] {
  return [...new Set(secrets.flatMap(({ secret }) => targetsNaming(secret, targets)))];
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

/**
 * The CAs that a rotation replaces: those in `ca.crt`, and their predecessors, which `merge` has kept in the targets. A
 * predecessor has the same key, or the same kind of name in a target that has no other source.
 */
export function oldCas(secrets: readonly Issued[], targets: Targets): string[] {
  const published = distinct(secrets.flatMap(({ published }) => published));
  const lineOf = ({ subject }: Certificate): string => (ISSUER_NAME.test(subject) ? 'cainjector CA' : subject);
  const [keys, lines] = [new Set(published.map(publicKeyOf)), new Set(published.map(lineOf))];
  const predecessors = targetsOf(secrets, targets).flatMap((target) =>
    heldBy(target).filter((ca) => (hasOneSource(target) && lines.has(lineOf(ca))) || keys.has(publicKeyOf(ca))),
  );
  return distinct([...published, ...predecessors]).map(({ sha256 }) => sha256);
}

/** Those of the old CAs that a Secret or a target still has. */
export function stillHeld({ all, targets }: Observation, old: readonly string[]): Certificate[] {
  const known = [...all.flatMap(({ published }) => published), ...targets.targets.flatMap(heldBy)];
  return known.filter(({ sha256 }) => old.includes(sha256));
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
export function notReissued(secret: Issued, targets: Targets, ca: Certificate): string[] {
  if (!includes(secret.published, ca.sha256)) return [`${secret.what} does not have the new CA in ca.crt`];
  const lacking = lackingTargets(secret, targets, ca);
  return lacking.length > 0 || chainsTo(secret.chain, [ca]) ? lacking : [`${secret.what} has the old certificate`];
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
    if (chainsTo(chain, [ca])) {
      const { errors, unjudged } = verify(chain, host, { anchors: [ca], what: 'the new CA' }, now);
      const text = errors[0]?.text ?? unjudged;
      return text ? [`${what} serves the new certificate, which ${text.replace(/\.$/, '')}`] : [];
    }
    if (chainsTo(chain, old)) return [`${what} still serves the old certificate`];
    const isOurs = secrets.some(({ chain: [leaf] }) => leaf && covers(leaf, host));
    return isOurs ? [`${what} serves a certificate from another CA`] : [];
  });
  return [...new Set(obstacles)];
}

/** Any annotated target counts here, whichever source it names: the old key works wherever its CA is left. */
export function oldCaHolders(secrets: readonly Issued[], targets: Targets, old: readonly string[]): string[] {
  const oldIn = (certificates: readonly Certificate[]): string[] =>
    old.filter((sha256) => includes(certificates, sha256));
  const giving = secrets.filter(({ published }) => oldIn(published).length > 0);
  if (giving.length > 0) return giving.map(({ what }) => `${what} still has it in ca.crt`);
  const own = targetsOf(secrets, targets);
  const holders = targets.targets.flatMap((target) => {
    if (!target.body) return [`${describe(target)} cannot be read`];
    const kept = oldIn(heldBy(target));
    if (kept.length === 0) return [];
    // The source's annotation cannot remove what another source may have given.
    const needsOwn = !hasOneSource(target) || (target.kind.readByApiServer && !own.includes(target));
    const fix = needsOwn ? ` (see that no other source gives it, and annotate it ${DISTRUST}=${kept.join(',')})` : '';
    return [`${describe(target)} still trusts it${fix}`];
  });
  return [...holders, ...unlistedKinds(targets)];
}
