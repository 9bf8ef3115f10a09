// Where each Secret stands once the new CA signs, and whether the old CA may leave it. Each is judged on its own, so
// that one which cannot go on holds up only the CAs above it. Pure.
import type { Served } from '../diagnose/served.ts';
import type { Target } from '../injector/targets/target.ts';
import { keyOf } from '../kube/names.ts';
import type { Certificate } from '../pki/certificate.ts';
import { type Consumer, KUBELET_DELAY } from '../workloads/consumers.ts';
import { lackingBundles } from './bundles.ts';
import { isUnder, notReissued, type Observation, oldAmong, staleServers, stillHeld, targetsOf } from './evidence.ts';
import { type Issued, secretNameOf } from './issued.ts';

export interface StandingFacts {
  /** The new CA, and the SHA-256 of each old one. */
  ca: Certificate;
  old: readonly string[];
  force: boolean;
  now: number;
  servers: ReadonlyMap<Target, readonly Served[]>;
  /** By the Secret's `keyOf`, for those that the old CA has yet to be dropped from. */
  consumers: ReadonlyMap<string, readonly Consumer[]>;
  /** By `what`: it has had a certificate under the new CA since then. */
  signedAt: ReadonlyMap<string, number>;
  /** By `what`, with `--restart`: the restarts that its Pods still need to get the new certificate. */
  restarts?: ReadonlyMap<string, readonly string[]>;
}

export interface SecretStanding {
  secret: Issued;
  isSigned: boolean;
  /** What is in the way of its being trusted and reissued, and then of its servers' being verified. */
  reissue: string[];
  serving: string[];
  /** The Pods that took it before it changed, and that no handshake shows to have the change. */
  unverified: Consumer[];
  /** When the time of all such Pods is up, if that is ahead and a Pod mounts this Secret. */
  waitsUntil?: number;
  /** Nothing of its own stands in the way of dropping the old CA from it. */
  isProven: boolean;
  /** Nor does anything under it. */
  mayDrop: boolean;
  /** It waits for someone to mend a Certificate: its own, one above it, or one under it. */
  isStuck: boolean;
}

/** A kubelet updates all files of a Secret at once, so a Pod that serves its `tls.crt` has its `ca.crt` too. */
function unverifiedPods(
  { secret, what, chain, firstIssuedAt = 0 }: Issued,
  { ca, consumers, signedAt }: StandingFacts,
  presented: ReadonlySet<string>,
): Consumer[] {
  // No Pod can have had an older certificate from a Secret that never held one.
  if (firstIssuedAt >= ca.notBefore) return [];
  return (consumers.get(keyOf(secretNameOf(secret))) ?? []).filter(
    ({ pod, startedAt, through }) =>
      startedAt <= (signedAt.get(what) ?? Infinity) &&
      (through !== undefined || !presented.has(`${keyOf(pod)} ${chain[0]?.sha256}`)),
  );
}

/** In the order of `all`. */
export function standingsOf(observation: Observation, facts: StandingFacts): SecretStanding[] {
  const { root, all, targets, bundles } = observation;
  const { ca, force, now, servers, consumers, signedAt } = facts;
  const old = stillHeld(observation, facts.old);
  const presented = new Set(
    [...servers.values()]
      .flat()
      .flatMap(({ pod, chain }) => (pod && chain ? [`${keyOf(pod)} ${chain[0].sha256}`] : [])),
  );
  const own = all.map((secret) => {
    const isSigned = isUnder(secret.chain, [ca]);
    const behind = isSigned ? targetsOf([secret], targets).flatMap((target) => servers.get(target) ?? []) : [];
    return {
      secret,
      isSigned,
      reissue: secret === root ? [] : [...notReissued(secret, targets, ca), ...lackingBundles(secret, bundles, ca)],
      serving: [...staleServers(behind, all, { ca, old, now }), ...(facts.restarts?.get(secret.what) ?? [])],
      unverified: isSigned ? unverifiedPods(secret, facts, presented) : [],
    };
  });

  // Pods under one CA may well call each other. One that has lost the old root and the cross-certificate cannot talk to one
  // that has not loaded the new root, so every Secret that a Pod mounts waits for the last such Pod.
  const lastChange = own.reduce(
    (last, { secret, unverified }) => (unverified.length > 0 ? Math.max(last, signedAt.get(secret.what) ?? now) : last),
    0,
  );
  const until = lastChange + KUBELET_DELAY;
  const broken = new Set(own.flatMap(({ secret, isSigned }) => (!isSigned && secret.broken ? [secret.what] : [])));
  const judged = own.map((each) => {
    const { secret, isSigned, reissue, serving } = each;
    const isMounted = isSigned && consumers.has(keyOf(secretNameOf(secret.secret)));
    const waitsUntil = !force && isMounted && now < until ? until : undefined;
    const isProven = isSigned && (force || (reissue.length === 0 && serving.length === 0 && !waitsUntil));
    // The issuer does not write a broken Certificate's Secret at all, so the old CA stays even if it broke afterwards.
    const isStuck = isSigned
      ? isProven && secret.broken !== undefined && oldAmong(secret.published, facts.old).length > 0
      : [secret.what, ...secret.above].some((what) => broken.has(what));
    return { ...each, waitsUntil, isProven, isStuck };
  });

  // What is under a CA inherits its distrust. With force, a Certificate that only an edit can mend is not waited for.
  const awaited = judged.filter(({ isProven, isStuck }) => !isProven && !(force && isStuck));
  const heldUp = new Set(awaited.flatMap(({ secret }) => secret.above));
  const heldForGood = new Set(awaited.flatMap(({ secret, isStuck }) => (isStuck ? secret.above : [])));
  return judged.map((each) => ({
    ...each,
    mayDrop: each.isProven && !heldUp.has(each.secret.what),
    isStuck: each.isStuck || heldForGood.has(each.secret.what),
  }));
}
