// A distrusted root never signs again, and never comes back. The annotation is lost when its Secret is restored from a
// backup, so the status of the Certificate or the issuer remembers it, and those under a CA inherit it. Pure.
import { type Condition, conditionOf } from '../../api/status.ts';
import { MAX_DISTRUSTED, parseDistrust } from '../../injector/distrust.ts';
import type { KubeObject } from '../../kube/resource.ts';
import type { Certificate } from '../../pki/certificate.ts';
import type { HeldCa } from '../signers/signer.ts';
import type { StoredCertificate } from '../stores/decode-certificate.ts';
import { casOf, type IssuedChain } from './chain.ts';

/** The condition whose message is the remembered list, in the annotation's syntax. cert-manager's CRDs have no other place. */
export const DISTRUSTING = 'Distrusting';
const MAX_REMEMBERED = 40;

export function distrustedIn(chain: IssuedChain, distrusted: readonly string[]): Certificate | undefined {
  return distrusted.length > 0
    ? [chain.leaf, ...casOf(chain)].find(({ sha256 }) => distrusted.includes(sha256))
    : undefined;
}

export function rememberedBy(object: KubeObject): string[] {
  return parseDistrust(conditionOf(object, DISTRUSTING)?.message)?.fingerprints ?? [];
}

/** The condition that remembers these too. Past the limit, the oldest are forgotten. */
export function remembering(object: KubeObject, distrusted: readonly string[]): Condition | undefined {
  const before = rememberedBy(object);
  const added = distrusted.slice(0, MAX_REMEMBERED).filter((sha256) => !before.includes(sha256));
  const all = added.length > 0 ? [...new Set([...distrusted.slice(0, MAX_REMEMBERED), ...before])] : before;
  return all.length > 0
    ? { status: true, reason: 'Annotated', message: all.slice(0, MAX_REMEMBERED).join() }
    : undefined;
}

/**
 * The Secret's new annotation, if `present` lacks something: all that its CA distrusts, and whatever has come back. The
 * injector goes by this annotation, when it takes a root out of the targets.
 */
export function distrustAnnotation(
  facts: { stored?: StoredCertificate; signer?: { ca?: HeldCa }; distrusted: readonly string[] },
  present: string | undefined,
): string | undefined {
  const held = facts.stored?.trusted.map(({ sha256 }) => sha256) ?? [];
  const cameBack = facts.distrusted.filter((sha256) => held.includes(sha256));
  const wanted = [...new Set([...cameBack, ...(facts.signer?.ca?.distrusted ?? [])])].slice(0, MAX_DISTRUSTED);
  const { fingerprints = [], error } = parseDistrust(present) ?? {};
  if (wanted.every((sha256) => fingerprints.includes(sha256))) return undefined;
  // An entry with a mistake in it stays, since the injector reports it.
  return (error ? [...wanted, present] : [...new Set([...wanted, ...fingerprints])].slice(0, MAX_DISTRUSTED)).join();
}
