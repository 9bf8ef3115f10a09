// The next step for a Certificate. It follows from what is stored and the time alone, so any replica can take it after
// a crash.
//
// Whoever signs, it is the same: get a key, sign, stage the result, publish its root in ca.crt, gate, promote. A
// certificate under the root that is served now, or with nothing usable to replace, is promoted at once.
import { IssuanceError } from '../../api/problem.ts';
import type { Certificate } from '../../pki/certificate.ts';
import type { Signer } from '../signers/signer.ts';
import type { Staged } from '../stores/decode-certificate.ts';
import {
  readDistrusted,
  readRequest,
  readResponse,
  requestFor,
  type RotationResponse,
} from '../stores/rotation-request.ts';
import { endOf, type IssuedChain, isUsable } from './chain.ts';
import { hasKey, type KeyOrigin } from './claim.ts';
import type { GateInput, TrustWarning } from './gate.ts';
import { isSameKind, keySpecOf } from './keys.ts';
import { isSameIssuer, issuedFor, mismatches, openRequest, type Reissue, type ReissueFacts } from './reissue.ts';

export interface PlanInput extends ReissueFacts {
  signer: Signer;
  /** From `whyReissue`. */
  reissue: Reissue | undefined;
  keyOrigin: KeyOrigin;
  staged?: Staged;
}

export type Gate = Pick<GateInput, 'ca' | 'servedUntil' | 'request'>;

export type Step =
  /** Keeps the certificate, and brings the rest of the Secret up to date. `next` joins `ca.crt`. */
  | { is: 'keep'; served: IssuedChain; next?: Certificate; response?: RotationResponse }
  /** `key` is the stored one, if it is to be used again. */
  | { is: 'sign'; key?: string; requestId?: string }
  /** The next root is published, and `then` waits for the trust gate. Until it opens, the step is `meanwhile`. */
  | { is: 'gate'; gate: Gate; then: Step & { is: 'promote' }; meanwhile: Step & { is: 'keep' } }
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
function followsLeak({ stored, signer: { ca } }: PlanInput): boolean {
  const root = ca?.chain.root.sha256;
  return Boolean(
    ca && stored?.served && stored.served.root.sha256 !== root && readResponse(ca.rootAnnotations)?.ca === root,
  );
}

function isStillWanted({ chain, ...staged }: Staged, input: PlanInput, now: number): boolean {
  const { spec, stored, signer } = input;
  return (
    chain.leaf.sha256 !== stored?.served?.leaf.sha256 &&
    isUsable(chain, now) &&
    [undefined, staged.requestId].includes(openRequest(input)) &&
    !readDistrusted(stored?.annotations).includes(chain.leaf.sha256) &&
    (signer.isCurrent?.(chain) ?? (staged.issuerRef !== undefined && isSameIssuer(staged.issuerRef, spec.issuerRef))) &&
    mismatches(spec, chain.leaf, staged.issuedFor !== issuedFor(spec)).length === 0
  );
}

export function nextStep(input: PlanInput, now: number): Step {
  const { stored, signer, reissue, staged } = input;
  const served = stored?.served;
  if (!reissue && served) return { is: 'keep', served };
  const requestId = openRequest(input);
  if (!staged || !isStillWanted(staged, input, now))
    return { is: 'sign', key: requestId || followsLeak(input) ? undefined : keyToReuse(input), requestId };

  const { root } = staged.chain;
  const promote = { is: 'promote', staged } as const;
  if (!stored || !served || !isUsable(served, now) || served.root.sha256 === root.sha256) return promote;
  const response = requestId ? { id: requestId, ca: root.sha256 } : undefined;
  const publish = { is: 'keep', served, next: root, response } as const;
  if (!stored.published.some(({ sha256 }) => sha256 === root.sha256)) return publish;

  const asked = signer.ca?.rootAnnotations ?? stored.annotations;
  const request = requestFor(root.sha256, readRequest(asked), signer.ca ? readResponse(asked) : response);
  return { is: 'gate', gate: { ca: root, servedUntil: endOf(served), request }, then: promote, meanwhile: publish };
}

/** Whether the Secret has a key that the Certificate will replace, and that is not its own. It is true for the first write. */
export function displacesKey({ spec, stored, keyOrigin }: PlanInput): boolean {
  if (!hasKey(stored) || stored?.state?.foreignKey) return false;
  return keyOrigin === 'foreign' || (keyOrigin === 'given' && !(spec.reuseKey && stored?.key));
}
