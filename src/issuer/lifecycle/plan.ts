// The next step for a Certificate. Each is one write, chosen from what is stored and the time alone, so any replica can
// take it after a crash.
//
// A new root is published in ca.crt first, and signs once the trust gate opens:
//   self-signed   prepare (the pending key's Secret), keep (publishes it), gate, promote, discard (that Secret)
//   under a CA    keep (publishes the CA's root), gate, issue
import { type Certificate, distinct, toBundle } from '../../pki/certificate.ts';
import type { GateInput } from './gate.ts';
import {
  readDistrusted,
  readRequest,
  readResponse,
  requestFor,
  type RotationResponse,
} from '../stores/rotation-request.ts';
import { type IssuedChain, endOf, isUsable, MAX_PEM_BYTES, signed } from './chain.ts';
import type { KeyOrigin } from './claim.ts';
import { isSameKind, keySpecOf } from './keys.ts';
import { IssuanceError } from '../../api/problem.ts';
import { type ReissueFacts, mismatches, openRequest, type Reissue, type Signer } from './reissue.ts';
import type { Pending, StoredCertificate } from '../stores/decode-certificate.ts';

export interface PlanInput extends ReissueFacts {
  signer: Signer;
  /** From `whyReissue`. */
  reissue: Reissue | undefined;
  keyOrigin: KeyOrigin;
  pending?: Pending;
}

export type Gate = Pick<GateInput, 'ca' | 'servedUntil' | 'request'>;

/** In `issue` and `prepare`, `key` is the stored one if it is to be used again. */
export type Step =
  /** Keeps the certificate, and brings the rest of the Secret up to date. `next` joins `ca.crt`. */
  | { is: 'keep'; served: IssuedChain; next?: Certificate; response?: RotationResponse }
  | { is: 'prepare'; key?: string; requestId?: string }
  | { is: 'issue'; key?: string; requestId?: string }
  | { is: 'promote'; pending: Pending }
  /** The next root is published, and `then` waits for the trust gate. Until it opens, the step is `meanwhile`. */
  | { is: 'gate'; gate: Gate; then: Step & { is: 'issue' | 'promote' }; meanwhile: Step & { is: 'keep' } };

/** Earlier roots that `ca.crt` keeps. More come about only when renewals follow each other within moments. */
const MAX_OLD_ROOTS = 20;

function keyToReuse({ spec, stored, keyOrigin }: PlanInput): string | undefined {
  if (!spec.reuseKey || !stored?.key || keyOrigin === 'foreign') return undefined;
  if (isSameKind(keySpecOf(stored.key), spec.key)) return stored.key;
  throw new IssuanceError(
    'CannotRegenerateKey',
    'The stored key does not match spec.privateKey, and rotationPolicy is Never. Set it to Always for a new key.',
  );
}

function isPublished({ published }: StoredCertificate, { sha256 }: Certificate): boolean {
  return published.some((ca) => ca.sha256 === sha256);
}

function usableChain(stored: StoredCertificate | undefined, now: number): IssuedChain | undefined {
  return stored?.served && isUsable(stored.served, now) ? stored.served : undefined;
}

function selfSignedStep(input: PlanInput, now: number): Step {
  const { spec, stored, pending } = input;
  const requestId = openRequest(input);
  const served = usableChain(stored, now);
  const fits =
    pending !== undefined &&
    pending.sha256 !== stored?.served?.leaf.sha256 &&
    isUsable({ leaf: pending, intermediates: [], root: pending }, now) &&
    (requestId === undefined || requestId === pending.requestId) &&
    !readDistrusted(stored?.annotations).includes(pending.sha256) &&
    signed(pending, pending) &&
    mismatches(spec, pending, true).length === 0;
  if (!fits) {
    const key = requestId ? undefined : keyToReuse(input);
    return { is: served ? 'prepare' : 'issue', key, requestId };
  }
  const promote = { is: 'promote', pending } as const;
  if (!stored || !served) return promote;

  const response = requestId ? { id: requestId, ca: pending.sha256 } : undefined;
  const keep = { is: 'keep', served, next: pending, response } as const;
  if (!isPublished(stored, pending)) return keep;
  const request = requestFor(pending.sha256, readRequest(stored.annotations), response);
  return { is: 'gate', gate: { ca: pending, servedUntil: endOf(served), request }, then: promote, meanwhile: keep };
}

function caStep(input: PlanInput, { ca: { root }, annotations }: Signer & { is: 'ca' }, now: number): Step {
  const { stored } = input;
  const served = stored?.served;
  const response = readResponse(annotations);
  const newRoot = served !== undefined && served.root.sha256 !== root.sha256;
  // A root that "cainjector rotate" asked for replaces a leaked one, and the keys below it may have leaked too.
  const issue = { is: 'issue', key: newRoot && response?.ca === root.sha256 ? undefined : keyToReuse(input) } as const;
  if (!stored || !newRoot || !isUsable(served, now)) return issue;

  const keep = { is: 'keep', served, next: root } as const;
  if (!isPublished(stored, root)) return keep;
  const request = requestFor(root.sha256, readRequest(annotations), response);
  return { is: 'gate', gate: { ca: root, servedUntil: endOf(served), request }, then: issue, meanwhile: keep };
}

export function nextStep(input: PlanInput, now: number): Step {
  const { stored, signer, reissue } = input;
  if (!reissue && stored?.served) return { is: 'keep', served: stored.served };
  return signer.is === 'selfSigned' ? selfSignedStep(input, now) : caStep(input, signer, now);
}

/**
 * What `ca.crt` must hold: the root of `tls.crt`, then the earlier roots that are still valid, then the next one. The
 * order matters, since cert-manager's `ca` issuer reads only the first.
 */
export function rootsFor(
  stored: StoredCertificate | undefined,
  root: Certificate,
  next: Certificate | undefined,
  now: number,
): Certificate[] {
  const distrusted = readDistrusted(stored?.annotations);
  const served = stored?.served ? [stored.served.root] : [];
  // A root that was published and then never signed is of no use to anyone.
  const others = (stored?.trusted ?? []).filter(({ sha256 }) => sha256 !== stored?.state?.next);
  const old = distinct([...served, ...others]).filter(
    ({ sha256, notAfter }) =>
      now < notAfter && !distrusted.includes(sha256) && ![root.sha256, next?.sha256].includes(sha256),
  );
  const last = next ? [next] : [];
  if (next || root.sha256 !== served[0]?.sha256) {
    old.splice(MAX_OLD_ROOTS);
    while (toBundle([root, ...old, ...last]).length > MAX_PEM_BYTES) old.pop();
  }
  return [root, ...old, ...last];
}
