// The next step for a Certificate. It follows from what is stored and the time alone, so any replica can take it after
// a crash.
//
// Whoever signs, it is the same: get a key, sign, stage the result, publish its root in ca.crt, wait out the overlap, gate,
// promote. A certificate under the root that is served now, or with nothing usable to replace, is promoted at once. Under a
// CA that we hold the root is known beforehand, so the overlap comes before the key.
import { IssuanceError } from '../../api/problem.ts';
import type { Certificate } from '../../pki/certificate.ts';
import type { Signer } from '../signers/signer.ts';
import { readState, type Staged, STATE } from '../stores/decode-certificate.ts';
import { readRequest, readResponse, requestFor, type RotationResponse } from '../stores/rotation-request.ts';
import { endOf, type IssuedChain, isUsable } from './chain.ts';
import { hasKey, type KeyOrigin } from './claim.ts';
import { distrustedIn } from './distrust.ts';
import type { GateInput, TrustWarning } from './gate.ts';
import { isSameKind, keySpecOf } from './keys.ts';
import { askedFor, isOutside } from './outside.ts';
import { type Overlap, overlapFor } from './overlap.ts';
import { isSameIssuer, issuedFor, mismatches, openRequest, type Reissue, type ReissueFacts } from './reissue.ts';

export interface PlanInput extends ReissueFacts {
  signer: Signer;
  /** From `whyReissue`. */
  reissue: Reissue | undefined;
  keyOrigin: KeyOrigin;
  staged?: Staged;
}

export type Gate = Pick<GateInput, 'ca' | 'servedUntil' | 'request'> & { overlap?: Overlap };

/** Keeps the certificate, and brings the rest of the Secret up to date. `next` joins `ca.crt`. */
export interface KeepStep {
  is: 'keep';
  served: IssuedChain;
  next?: Certificate;
  response?: RotationResponse;
}

export type Step =
  | KeepStep
  /** `key` is the stored one, if it is to be used again. If signing fails, the step is `meanwhile`. */
  | { is: 'sign'; key?: string; requestId?: string; meanwhile?: KeepStep }
  /** The next root is published, and clients get time to load it. */
  | { is: 'overlap'; root: Certificate; overlap: Overlap; meanwhile: KeepStep }
  /** The next root is published, and `then` waits for the trust gate. Until it opens, the step is `meanwhile`. */
  | { is: 'gate'; gate: Gate; then: Step & { is: 'promote' }; meanwhile: KeepStep }
  | { is: 'promote'; staged: Staged; warning?: TrustWarning };

function keyToReuse({ spec, stored, keyOrigin }: PlanInput): string | undefined {
  if (!spec.reuseKey || !stored?.key || keyOrigin === 'foreign') return undefined;
  if (isSameKind(keySpecOf(stored.key), spec.key)) return stored.key;
  throw new IssuanceError(
    'CannotRegenerateKey',
    'The stored key does not match spec.privateKey, and rotationPolicy is Never. Set it to Always for a new key.',
  );
}

/** A root that "cainjector rotate" asked for replaces a leaked one, and the keys below it may have leaked too. */
function followsLeak({ stored, signer: { ca }, distrusted }: PlanInput): boolean {
  if (!stored?.served) return false;
  if (distrustedIn(stored.served, distrusted)) return true;
  const [served, response] = [stored.served.root.sha256, readResponse(ca?.rootAnnotations)];
  if (!ca || response?.ca !== ca.chain.root.sha256 || served === response.ca) return false;
  if (readRequest(ca.rootAnnotations)?.id === response.id) return true;
  // The response stays for good. It says nothing of a Certificate that comes from another CA afterwards.
  const { until = {}, left = [] } = readState(ca.rootAnnotations[STATE]) ?? {};
  return served in until || left.includes(served);
}

function isStillWanted({ chain, ...staged }: Staged, input: PlanInput, now: number): boolean {
  const { spec, stored, signer } = input;
  return (
    chain.leaf.sha256 !== stored?.served?.leaf.sha256 &&
    isUsable(chain, now) &&
    [undefined, staged.requestId].includes(openRequest(input)) &&
    !distrustedIn(chain, input.distrusted) &&
    (signer.isCurrent?.(chain) ?? (staged.issuerRef !== undefined && isSameIssuer(staged.issuerRef, spec.issuerRef))) &&
    (isOutside(signer)
      ? staged.issuedFor === askedFor(spec)
      : mismatches(spec, chain.leaf, staged.issuedFor !== issuedFor(spec)).length === 0)
  );
}

/** What is served, if it must go on working while `root` is made known. */
function protectedFrom(root: Certificate, { stored, distrusted }: PlanInput, now: number): IssuedChain | undefined {
  const served = stored?.served;
  const works = served && isUsable(served, now) && !distrustedIn(served, distrusted);
  return works && served.root.sha256 !== root.sha256 ? served : undefined;
}

function publishStep(input: PlanInput, served: IssuedChain, root: Certificate): KeepStep {
  const { stored, signer, reissue } = input;
  const id = openRequest(input);
  // Following its own CA, it inherits the root, so the Secret need not be written to mark it.
  const isInherited = signer.ca && reissue?.scheduled && stored?.state?.next !== root.sha256;
  return {
    is: 'keep',
    served,
    next: isInherited ? undefined : root,
    response: id ? { id, ca: root.sha256 } : undefined,
  };
}

function isPublished({ stored }: PlanInput, root: Certificate): boolean {
  return stored?.published.some(({ sha256 }) => sha256 === root.sha256) ?? false;
}

function overlapOf(input: PlanInput, root: Certificate): Overlap | undefined {
  return input.reissue?.scheduled && !followsLeak(input) ? overlapFor(input, root) : undefined;
}

/** The step that comes first, if a new root has yet to be published, or to wait out its overlap. */
function introduce(input: PlanInput, root: Certificate, now: number): Step | undefined {
  const served = protectedFrom(root, input, now);
  if (!served) return undefined;
  const meanwhile = publishStep(input, served, root);
  if (!isPublished(input, root)) return meanwhile;
  const overlap = overlapOf(input, root);
  return overlap && now < overlap.until ? { is: 'overlap', root, overlap, meanwhile } : undefined;
}

function signStep(input: PlanInput, now: number): Step {
  const { stored, signer, reissue } = input;
  const first = signer.ca && reissue?.scheduled && introduce(input, signer.ca.chain.root, now);
  if (first) return first;
  const requestId = openRequest(input);
  const key = requestId || followsLeak(input) ? undefined : keyToReuse(input);
  // One that its own CA cannot renew still follows that CA's roots.
  const follows =
    (signer.ca ?? signer.roots) &&
    stored?.state &&
    stored.issuerRef &&
    isSameIssuer(stored.issuerRef, input.spec.issuerRef);
  return {
    is: 'sign',
    key,
    requestId,
    meanwhile: follows && stored.served ? { is: 'keep', served: stored.served } : undefined,
  };
}

export function nextStep(input: PlanInput, now: number): Step {
  const { stored, signer, reissue, staged } = input;
  if (!reissue && stored?.served) return { is: 'keep', served: stored.served };
  if (!staged || !isStillWanted(staged, input, now)) return signStep(input, now);

  const { root } = staged.chain;
  const promote = { is: 'promote', staged } as const;
  const served = protectedFrom(root, input, now);
  // Without a root there is nothing to publish. Its signer has held it back for as long as that could help.
  if (!served || staged.chain.rootless) return promote;
  const first = introduce(input, root, now);
  if (first) return first;

  const meanwhile = publishStep(input, served, root);
  const asked = signer.ca?.rootAnnotations ?? stored?.annotations;
  const request = requestFor(root.sha256, readRequest(asked), signer.ca ? readResponse(asked) : meanwhile.response);
  const gate = { ca: root, servedUntil: endOf(served), request, overlap: overlapOf(input, root) };
  return { is: 'gate', gate, then: promote, meanwhile };
}

/** Whether the Secret has a key that the Certificate will replace, and that is not its own. It is true for the first write. */
export function displacesKey({ spec, stored, keyOrigin }: PlanInput): boolean {
  if (!hasKey(stored) || stored?.state?.foreignKey) return false;
  return keyOrigin === 'foreign' || (keyOrigin === 'given' && !(spec.reuseKey && stored?.key));
}
