// What a rotation writes on the Secrets: its request for a new CA, and at the end the old CAs to distrust. Pure.
import { DAY } from '../base/clock.ts';
import { MAX_DISTRUSTED } from '../injector/distrust.ts';
import {
  readDistrusted,
  readRequest,
  readResponse,
  ROTATION_REQUEST,
  type RotationRequest,
  writeRequest,
} from '../issuer/stores/rotation-request.ts';
import { keyOf } from '../kube/names.ts';
import type { Certificate } from '../pki/certificate.ts';
import { anchorsOf, includes, isUnder, lackingTargets, type Observation, oldCas } from './evidence.ts';
import { type Issued, secretNameOf } from './issued.ts';

/** What a command keeps from one pass to the next. */
export interface RotationMemory {
  /** The request that it made or joined. It outlives the annotation, which the first to finish removes. */
  request?: RotationRequest;
  /** The CA that was last given in response. If the issuer loses its key and makes another, it joins the old ones. */
  answer?: string;
}

export interface RequestDecision extends RotationMemory {
  request: RotationRequest;
  /** The request is a new one, which counts only once it is written. */
  isNew: boolean;
  /** The new CA, once it is published. */
  ca?: Certificate;
  /** The annotation's new value, if it is to change. */
  write?: string;
}

/** An older request is not carried on: its key may well have leaked since, with whatever brings the user here now. */
const MAX_REQUEST_AGE = DAY;
/** A Secret's annotations may have 256 KiB together. */
const MAX_PROOF_BYTES = 32 * 1024;

/** Whether a scheduled rotation has replaced the CA that was made for the request already. */
function isOvertaken({ published, chain }: Issued, answer: string, old: readonly string[]): boolean {
  if (!includes(published, answer)) return true;
  const signers = anchorsOf(chain, published);
  return !includes(signers, answer) && signers.some(({ sha256 }) => !old.includes(sha256));
}

/**
 * Tells an issuer that cannot see every target which Secrets' targets all hold the new CA. It lists only those that are
 * not signed yet, as many as fit. The others get their turn as these are signed.
 */
function proofOf(
  { all, targets }: Observation,
  ca: Certificate,
  request: RotationRequest,
): Pick<RotationRequest, 'proven' | 'provenFor'> {
  const [eligible, lagging] = [[] as string[], new Set<string>()];
  for (const each of all.filter(({ chain }) => !isUnder(chain, [ca]))) {
    const key = keyOf(secretNameOf(each.secret));
    if (includes(each.published, ca.sha256) && lackingTargets(each, targets, ca).length === 0) eligible.push(key);
    else lagging.add(key);
  }
  let bytes = 0;
  const wanted = eligible.filter((key) => (bytes += key.length + 3) <= MAX_PROOF_BYTES);
  // Each write to a CA's Secret has every Certificate under it reconciled, so none is made just to shorten the list.
  const stored = new Set(request.proven === ca.sha256 ? request.provenFor : []);
  const isEnough = wanted.every((key) => stored.has(key)) && ![...stored].some((key) => lagging.has(key));
  const provenFor = isEnough ? [...stored] : wanted;
  return provenFor.length > 0 ? { proven: ca.sha256, provenFor } : { proven: undefined, provenFor: undefined };
}

/** Makes a request or joins one, and brings it up to date. `newId` is used only for a new one. */
export function nextRequest(
  observation: Observation,
  memory: RotationMemory,
  { force, now, newId }: { force: boolean; now: number; newId: string },
): RequestDecision {
  const { root, all } = observation;
  const [stored, response] = [readRequest(root.annotations), readResponse(root.annotations)];
  const current = stored ?? memory.request;
  const answer = response?.id === current?.id ? response?.ca : undefined;
  const lost = memory.answer && answer && memory.answer !== answer ? [memory.answer] : [];
  const old = [...new Set([...(current?.old ?? []), ...(memory.request?.old ?? []), ...lost])];
  const isExpired = !memory.request && stored && now - stored.requestedAt > MAX_REQUEST_AGE;

  if (!current || isExpired || (answer && isOvertaken(root, answer, old))) {
    const replaced = [...new Set([...old, ...oldCas(observation)])];
    const request = { id: newId, requestedAt: now, old: replaced, force: force || undefined };
    return { request, isNew: true, write: writeRequest(request) };
  }
  const ca = root.published.find(({ sha256 }) => sha256 === answer);
  const isSigned = ca !== undefined && all.every(({ chain }) => isUnder(chain, [ca]));
  const request = {
    ...current,
    old,
    force: force || current.force,
    ...(ca && !isSigned && proofOf(observation, ca, current)),
  };
  // Once everything is signed, a request that another command has removed is not put back.
  const text = stored || !isSigned ? writeRequest(request) : undefined;
  const write = text === root.annotations?.[ROTATION_REQUEST] ? undefined : text;
  return { request, answer: answer ?? memory.answer, isNew: false, ca, write };
}

/** A Secret's new `cainjector/distrust`, if that is to change. It has a limit, so the CAs that are still held come first. */
export function nextDistrust(
  { annotations }: Pick<Issued, 'annotations'>,
  held: readonly Certificate[],
  old: readonly string[],
): string | undefined {
  const before = readDistrusted(annotations);
  const all = new Set([...held.map(({ sha256 }) => sha256), ...old, ...before]);
  const wanted = [...all].slice(0, MAX_DISTRUSTED);
  return annotations && !wanted.every((sha256) => before.includes(sha256)) ? wanted.join(',') : undefined;
}
