// Carries out the plan's next step for a Certificate.
import { IssuanceError } from '../../../api/problem.ts';
import { CA_CHANGING, conditionOf, revisionOf } from '../../../api/status.ts';
import { MINUTE } from '../../../base/clock.ts';
import { at } from '../../../base/json.ts';
import { timestamp } from '../../../base/text.ts';
import { keyOf } from '../../../kube/names.ts';
import type { Certificate } from '../../../pki/certificate.ts';
import { endOf, type IssuedChain, startOf } from '../../lifecycle/chain.ts';
import { conflict } from '../../lifecycle/claim.ts';
import { distrustedIn } from '../../lifecycle/distrust.ts';
import { trustGate } from '../../lifecycle/gate.ts';
import { isOutside } from '../../lifecycle/outside.ts';
import { displacesKey, type KeepStep, nextStep, type Step } from '../../lifecycle/plan.ts';
import { isRight, issuedFor, mismatches, whyReissue } from '../../lifecycle/reissue.ts';
import { requestCertificate } from '../../lifecycle/sign.ts';
import { readStored, type StoredCertificate } from '../../stores/decode-certificate.ts';
import { changesAnything, changesData, encodeSecret, type SecretWrite } from '../../stores/encode-certificate.ts';
import type { SecretSnapshot } from '../../stores/secret-store.ts';
import type { Contents } from '../../stores/store.ts';
import { targetsFedBy } from './context.ts';
import { type Job, type Rest, tell } from './job.ts';
import type { Situation } from './observe.ts';
import { keepPrevious } from './side-secrets.ts';

/** After `again`, all is read anew. */
export type StepResult = 'again' | Rest;

function checkMutable({ secret }: Job, { object }: SecretSnapshot): void {
  if (at(object, 'immutable') === true)
    conflict(secret, 'is immutable', 'Choose another spec.secretName, or create it again without "immutable".');
}

/** Undefined if it may write now. */
function waitForTurn({ context, memory }: Job): Rest | undefined {
  const wait = memory.writer.takeTurn();
  return wait > 0 ? { waitingFor: 'turn', recheckAt: context.clock.now() + wait } : undefined;
}

function encode(
  { item, object, context }: Job,
  observed: Situation,
  change: Pick<SecretWrite, 'chain' | 'is' | 'next' | 'response'>,
): Promise<Contents> {
  return encodeSecret({ ...observed, ...change, name: item.name, revision: revisionOf(object) }, context.clock.now());
}

/** False, with nothing written, if the Secret has changed since it was read. */
async function write(job: Job, observed: Situation, wanted: Contents): Promise<boolean> {
  const { snapshot, stored } = observed;
  if (changesData(snapshot.contents, wanted)) checkMutable(job, snapshot);
  if (stored && displacesKey(observed) && !(await keepPrevious(job, stored))) return false;
  if (!(await job.memory.writer.write(snapshot, wanted, job.context.signal))) return false;
  job.memory.failure = undefined;
  job.memory.hasNoNextKey ??= !stored;
  return true;
}

/** Keeps the certificate, and brings the rest of the Secret up to date. That is also how a next root is published. */
async function keep(job: Job, observed: Situation, { served, next, response }: KeepStep): Promise<StepResult> {
  const { context, secret, memory } = job;
  const { snapshot, stored, reissue, stage } = observed;
  const wanted = await encode(job, observed, { chain: served, is: isRight(reissue) ? 'fit' : 'unfit', next, response });
  if (!changesAnything(snapshot.contents, wanted)) {
    memory.writer.foundRight(snapshot);
    // Only now, so that a crash cannot lose a key whose certificate is published.
    if (!next && !reissue && !context.dryRun) await stage.discard();
    return {};
  }
  if (context.dryRun) return { would: `update Secret ${keyOf(secret)}, and keep its certificate` };
  const wait = waitForTurn(job);
  if (wait) return wait;
  if ((await write(job, observed, wanted)) && next && next.sha256 !== stored?.state?.next) {
    const added = `Added the next root, ${next.subject || next.sha256}, to ca.crt, because ${reissue?.because}.`;
    const after = reissue?.scheduled ? 'after the overlap, ' : '';
    tell(job, 'Normal', 'Issuing', `${added} It signs ${after}once every target holds it.`);
  }
  return 'again';
}

/** Comes to rest, once the Secret is up to date around the certificate that stays. */
async function restWith(
  job: Job,
  observed: Situation,
  meanwhile: KeepStep | undefined,
  rest: Rest,
): Promise<StepResult> {
  const kept = meanwhile && (await keep(job, observed, meanwhile));
  return kept === 'again' ? kept : { ...rest, ...kept };
}

/** The self-signed certificates of many operators have no subject. */
function nameOfRoot({ subject, sha256 }: Pick<Certificate, 'subject' | 'sha256'>): string {
  return subject || `with SHA-256 ${sha256.slice(0, 16)}`;
}

/** Gives clients time to load the next root. */
function waitOutOverlap(job: Job, observed: Situation, step: Step & { is: 'overlap' }): Promise<StepResult> {
  const { from, until } = step.overlap;
  // A leaf gets a scheduled root moments after its CA does. Those moments are not worth a write of its status.
  const isBrief =
    observed.signer.ca &&
    !conditionOf(job.object, CA_CHANGING) &&
    until - job.context.clock.now() < (until - from) / 10;
  const caWait = isBrief ? undefined : ({ waitingFor: 'overlap', due: until, root: nameOfRoot(step.root) } as const);
  return restWith(job, observed, step.meanwhile, { caWait, recheckAt: until });
}

/** Gets a key and a certificate for it, and stages the two. */
async function sign(
  job: Job,
  observed: Situation,
  { key: reused, requestId, meanwhile }: Step & { is: 'sign' },
): Promise<StepResult> {
  const { context, item, spec } = job;
  const { clock, client, keys, signal } = context;
  const { signer, snapshot, stage } = observed;
  checkMutable(job, snapshot);
  const stored = signer.needsStoredKey ? stage.keyFor(requestId) : undefined;
  const key = reused ?? stored ?? (await keys.get(keyOf(item), spec.key));
  if (!key) return { waitingFor: 'key' };
  if (signer.needsStoredKey && !reused && !stored) {
    if (await stage.saveKey(key, requestId)) keys.forget(keyOf(item));
    return 'again';
  }
  // Even a second ahead of the API server's clock, its calls would fail for that second.
  const notBefore = Math.min(clock.now(), client.serverTime() ?? Infinity);
  const renews = isRight(observed.reissue) ? observed.stored?.served : undefined;
  const sameKeyAs = reused ? observed.stored?.served?.leaf : undefined;
  const order = {
    spec,
    key,
    notBefore,
    served: observed.stored?.served,
    renews,
    sameKeyAs,
    distrusted: observed.distrusted,
  };
  const answer = await requestCertificate(signer, order, clock, signal);
  if (answer.is === 'failed') return restWith(job, observed, meanwhile, { problem: answer.problem });
  if (answer.is === 'pending')
    return restWith(job, observed, meanwhile, {
      waitingFor: 'signer',
      pending: answer.message,
      isBrief: answer.isBrief,
      recheckAt: answer.recheckAt,
    });

  const staged = { chain: answer.chain, requestId, issuerRef: spec.issuerRef, issuedFor: issuedFor(spec, signer) };
  const step = nextStep({ ...observed, staged }, clock.now());
  if (step.is === 'sign') throw wouldBeReplaced('it is not under the chain of its issuer');
  const mustOutliveUs = step.is !== 'promote' && !signer.ca;
  if (!(await stage.save(staged, mustOutliveUs))) return 'again';
  return takeStep(job, observed, step);
}

/** Waits until every target holds the next root. */
async function gate(job: Job, observed: Situation, step: Step & { is: 'gate' }): Promise<StepResult> {
  const { context, item, spec, memory } = job;
  const { sha256 } = step.gate.ca;
  const { overlap } = step.gate;
  const now = context.clock.now();
  const view = context.trust.viewOf(
    { namespace: item.namespace, secret: spec.secretName, certificate: item.name },
    context.get,
  );
  if (memory.gate?.ca !== sha256) memory.gate = { ca: sha256, publishedAt: overlap?.from ?? now };
  const { publishedAt, proof } = memory.gate;
  const ca = { sha256, subject: nameOfRoot(step.gate.ca) };
  const verdict = trustGate({ ...step.gate, ca, publishedAt, proof, view }, now);
  if (verdict.is === 'open') return takeStep(job, observed, { ...step.then, warning: verdict.warning });
  memory.gate.proof = verdict.proof;
  const caWait = { waitingFor: 'targets', due: overlap?.until ?? publishedAt, root: ca.subject } as const;
  const rest = { problem: verdict.problem, waitingFor: 'trust', caWait, recheckAt: verdict.until } as const;
  return restWith(job, observed, step.meanwhile, rest);
}

function wouldBeReplaced(because: string): IssuanceError {
  const fix = "It must not share both key and subject with its CA, and its CA's chain must not be too long.";
  return new IssuanceError('InvalidSpec', `A new certificate would be replaced at once, because ${because}. ${fix}`);
}

/** A Certificate that is applied anew has no status and no mark, but its targets, or its leaves', may have their bundles. */
function hadCaBefore({ context, item, object, secret }: Job, stored: StoredCertificate | undefined): boolean {
  if (revisionOf(object) > 0 || item.isRestored || stored?.state) return true;
  const { inventory } = context;
  const leaves = inventory.issuers.naming(keyOf(secret)).flatMap((issuer) => inventory.certificatesUnder(issuer));
  // What a Bundle holds, or a target with several sources, may have come from another source.
  return targetsFedBy(context, [item, ...leaves]).some(
    ({ trusted, hasOthers, forPods }) => trusted.length > 0 && !hasOthers && !forPods,
  );
}

/** How a new certificate differs from what the spec would lead one to expect. */
function remarksOn(chain: IssuedChain, { spec, signer }: Situation): string {
  const isCut = endOf(chain) < chain.leaf.notAfter;
  if (!isOutside(signer)) return isCut ? ' That is when its CA ends; it is reissued when that is renewed.' : '';
  const isShorter = chain.leaf.notAfter - chain.leaf.notBefore < spec.duration - MINUTE;
  const fields = [...(isShorter ? ['spec.duration'] : []), ...mismatches(spec, chain.leaf, false)];
  const chosen = fields.length > 0 ? ` Its issuer has not followed ${fields.join(', ')}.` : '';
  return (isCut ? ' That is when its CA ends.' : '') + chosen;
}

/** Puts the staged certificate into the Secret that Pods mount. */
async function promote(
  job: Job,
  observed: Situation,
  { staged, warning }: Step & { is: 'promote' },
): Promise<StepResult> {
  const { spec, secret, memory } = job;
  const { stored, reissue } = observed;
  const { chain, requestId } = staged;
  const wait = waitForTurn(job);
  if (wait) return wait;
  const response = requestId ? { id: requestId, ca: chain.root.sha256 } : undefined;
  const wanted = await encode(job, observed, { chain, is: 'new', response });
  const after = {
    files: { ...stored?.files, ...wanted.files },
    annotations: { ...stored?.annotations, ...wanted.annotations },
  };
  const again = whyReissue({ ...observed, stored: readStored(after, startOf(chain)) }, startOf(chain));
  if (again) throw wouldBeReplaced(again.because);
  const isRecreated = spec.profile.isCa && !stored?.served && hadCaBefore(job, stored);
  if (!(await write(job, observed, wanted))) return 'again';
  memory.staged = memory.gate = undefined;

  if (warning) tell(job, 'Warning', warning.reason, warning.message);
  const remarks = remarksOn(chain, observed);
  tell(
    job,
    'Normal',
    'Issued',
    `Issued a certificate, valid until ${timestamp(endOf(chain))}, because ${reissue?.because}.${remarks}`,
  );
  const distrusted = stored?.served && distrustedIn(stored.served, observed.distrusted);
  if (distrusted) {
    const message =
      `Secret ${keyOf(secret)} held a chain with the distrusted certificate ${nameOfRoot(distrusted)}, as after a restore from a ` +
      'backup, so it was replaced at once. Calls fail until its Pods have loaded the new one. Restart those that do not reload.';
    tell(job, 'Warning', 'Distrusted', message);
  }
  if (isRecreated) {
    const message =
      `This CA had to be made anew, because ${reissue?.because}. Whoever trusts only the old one will refuse what the new ` +
      `one signs. To go back, restore Secret ${keyOf(secret)} from a backup in place of this one, or undo a change of spec.secretName.`;
    tell(job, 'Warning', 'CARecreated', message);
  }
  return 'again';
}

export async function takeStep(job: Job, observed: Situation, step: Step): Promise<StepResult> {
  if (step.is !== 'sign') job.context.keys.forget(keyOf(job.item));
  if (step.is === 'keep') return keep(job, observed, step);
  if (step.is === 'overlap') return waitOutOverlap(job, observed, step);
  if (step.is === 'gate') return gate(job, observed, step);
  if (job.context.dryRun)
    return { would: `issue a certificate in Secret ${keyOf(job.secret)}, because ${observed.reissue?.because}` };
  return step.is === 'sign' ? sign(job, observed, step) : promote(job, observed, step);
}
