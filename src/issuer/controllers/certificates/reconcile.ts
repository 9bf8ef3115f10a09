// One Certificate: takes the plan's next step, one write at a time, until there is nothing to do but wait.
import { createHash } from 'node:crypto';
import { DISTRUST } from '../../../base/annotations.ts';
import { SECOND } from '../../../base/clock.ts';
import { at } from '../../../base/json.ts';
import { quote, timestamp } from '../../../base/text.ts';
import { keyOf } from '../../../kube/names.ts';
import { signCertificate } from '../../../pki/sign.ts';
import { trustGate, type TrustWarning } from '../../lifecycle/gate.ts';
import { ROTATION_REQUEST } from '../../stores/rotation-request.ts';
import type { SecretSnapshot } from '../../stores/secret-store.ts';
import type { Contents } from '../../stores/store.ts';
import { assess, type Findings, fits, type Job } from './assess.ts';
import { casOf, type IssuedChain, chainUnder, endOf, MAX_CERTIFICATE_BYTES, startOf } from '../../lifecycle/chain.ts';
import { conflict, hasKey } from '../../lifecycle/claim.ts';
import { readSecret, secretDependency } from './context.ts';
import type { KeyGenerator } from '../../lifecycle/key-generator.ts';
import { type Gate, nextStep, type PlanInput, type Step } from '../../lifecycle/plan.ts';
import { IssuanceError } from '../../../api/problem.ts';
import { type ReissueFacts, validityFor, whyReissue } from '../../lifecycle/reissue.ts';
import { referenceTo } from './items.ts';
import { changesAnything, changesData, encodeSecret, type SecretWrite } from '../../stores/encode-certificate.ts';
import { keepPrevious, type NextKey, readNextKey } from './side-secrets.ts';
import { MAX_PASSWORD } from '../../../api/certificate-spec.ts';
import { readStored } from '../../stores/decode-certificate.ts';
import { whyUnverifiable } from '../../lifecycle/verify.ts';

type Round = PlanInput &
  Pick<SecretWrite, 'name' | 'revision' | 'password'> & { snapshot: SecretSnapshot; nextKey?: NextKey };

/** Far more than the longest run of steps, with every race lost once. */
const MAX_ROUNDS = 12;
const FIGHT_PAUSE = 10 * SECOND;

/** Changes when another writer or a mutating webhook changes the Secret, but not when `cainjector rotate` annotates it. */
function fingerprint(...layers: (Contents | undefined)[]): string {
  const hash = createHash('sha256');
  for (const part of ['files', 'annotations', 'labels'] as const) {
    const merged = new Map(layers.flatMap((layer) => Object.entries<Buffer | string | undefined>(layer?.[part] ?? {})));
    for (const key of [...merged.keys()].sort()) {
      const value = merged.get(key);
      if (value !== undefined && key !== ROTATION_REQUEST && key !== DISTRUST) hash.update(`\0${key}\0`).update(value);
    }
  }
  return hash.digest('hex');
}

function checkSigned(chain: IssuedChain): void {
  if (chain.leaf.pem.length > MAX_CERTIFICATE_BYTES) {
    const message = `The certificate would be larger than ${MAX_CERTIFICATE_BYTES / 1024} KiB. Give it fewer names.`;
    throw new IssuanceError('LimitExceeded', message);
  }
  const why = whyUnverifiable(chain.leaf, casOf(chain));
  if (why) throw new IssuanceError('CannotSign', `No client would accept the certificate, since it ${why}`);
}

/** Refuses a certificate that would be reissued at once, such as one with its CA's own key and subject. */
function checkWouldStay(facts: ReissueFacts, wanted: Contents, issuedAt: number): void {
  const { files, annotations } = facts.stored ?? {};
  const written = { files: { ...files, ...wanted.files }, annotations: { ...annotations, ...wanted.annotations } };
  const reissue = whyReissue({ ...facts, stored: readStored(written, issuedAt) }, issuedAt);
  if (!reissue) return;
  throw new IssuanceError(
    'InvalidSpec',
    `A new certificate would be replaced at once, because ${reissue.because}. ` +
      "It must not share both key and subject with its CA, and its CA's chain must not be too long.",
  );
}

/** Whether the Secret has a key that the Certificate will replace, and that is not its own. It is true for the first write. */
function displacesKey({ spec, stored, keyOrigin }: PlanInput): boolean {
  if (!hasKey(stored) || stored?.state?.foreignKey) return false;
  return keyOrigin === 'foreign' || (keyOrigin === 'given' && !(spec.reuseKey && stored?.key));
}

export class Reconcile {
  constructor(
    private readonly job: Job,
    private readonly keys: KeyGenerator,
  ) {}

  async run(): Promise<void> {
    for (let round = 0; round < MAX_ROUNDS; round++) if ((await this.#round()) === 'rest') return;
    throw new Error(`Secret ${keyOf(this.job.secret)} keeps being changed by another writer`);
  }

  /** Reads everything, and takes at most one step. */
  async #round(): Promise<'rest' | 'again'> {
    const { context, item, object, secret, memory, findings } = this.job;
    const snapshot = await readSecret(context, secret);
    const input = await assess(this.job, snapshot);
    const { stored, signer, reissue } = input;
    const password = await this.#readPassword();
    const isSelfSigned = signer.is === 'selfSigned';
    const nextKey =
      stored && (isSelfSigned || stored.state?.next)
        ? await readNextKey(context, item, secret, memory, isSelfSigned && reissue !== undefined)
        : undefined;
    const revision = Number(at(object, 'status', 'revision')) || 0;
    const round: Round = {
      ...input,
      pending: nextKey?.pending,
      name: item.name,
      revision,
      password,
      snapshot,
      nextKey,
    };

    const now = context.clock.now();
    const planned = nextStep(round, now);
    const gate = planned.is === 'gate' ? this.#passGate(planned.gate, now) : undefined;
    const step = planned.is === 'gate' ? (gate ? planned.then : planned.meanwhile) : planned;
    if (step.is === 'keep') return this.#keep(step, round, now);
    if (!context.dryRun) return this.#replace(step, round, gate?.warning);
    findings.would = `issue a certificate in Secret ${keyOf(secret)}, because ${reissue?.because}`;
    return 'rest';
  }

  async #keep(step: Step & { is: 'keep' }, round: Round, now: number): Promise<'rest' | 'again'> {
    const { context, item, secret, memory, findings } = this.job;
    const { snapshot, stored, signer, reissue, nextKey } = round;
    const { next } = step;
    this.keys.forget(keyOf(item));
    const wanted = await encodeSecret(
      { ...round, ...step, chain: step.served, is: fits(reissue) ? 'fit' : 'unfit' },
      now,
    );
    if (changesAnything(snapshot.contents, wanted)) {
      if (context.dryRun) findings.would = `update Secret ${keyOf(secret)}, and keep its certificate`;
      if (context.dryRun || !this.#takeTurn()) return 'rest';
      if ((await this.#write(round, wanted)) && next && next.sha256 !== stored?.state?.next) {
        const added = `Added the next root, ${next.subject || next.sha256}, to ca.crt, because ${reissue?.because}.`;
        this.#tell('Normal', 'Issuing', `${added} It signs once every target holds it.`);
      }
      return 'again';
    }
    memory.written = fingerprint(snapshot.contents);
    // Only now, so that a crash cannot lose a key whose certificate is published.
    if (!(next && signer.is === 'selfSigned') && !context.dryRun) await nextKey?.discard();
    return 'rest';
  }

  async #readPassword(): Promise<string | undefined> {
    const { context, item, spec } = this.job;
    const password = spec.pkcs12?.password;
    if (typeof password !== 'object') return password;
    const secret = { namespace: item.namespace, name: password.name };
    const bytes = (await readSecret(context, secret)).contents?.files[password.key];
    if (Buffer.isBuffer(bytes) && bytes.length > 0 && bytes.length <= MAX_PASSWORD) return bytes.toString();
    throw new IssuanceError(
      'PasswordNotFound',
      `Secret ${keyOf(secret)} has no keystore password of 1 to ${MAX_PASSWORD} bytes under the key ${quote(password.key)}. ` +
        'Create it, or correct spec.keystores.pkcs12.passwordSecretRef.',
    );
  }

  /** Undefined while the gate is closed. */
  #passGate(gate: Gate, now: number): { warning?: TrustWarning } | undefined {
    const { context, item, spec, memory, findings } = this.job;
    const { targets } = context;
    const source = { namespace: item.namespace, secret: spec.secretName, certificate: item.name };
    context.depend({
      id: `targets ${keyOf(item)} ${source.secret}`,
      watch: (changed, signal) => targets.watch(source, changed, signal),
    });
    if (memory.gate?.ca !== gate.ca.sha256) memory.gate = { ca: gate.ca.sha256, publishedAt: now };
    const { publishedAt, proof } = memory.gate;
    // The self-signed certificates of many operators have no subject.
    const ca = { sha256: gate.ca.sha256, subject: gate.ca.subject || `with SHA-256 ${gate.ca.sha256.slice(0, 16)}` };
    const verdict = trustGate({ ...gate, ca, publishedAt, proof, view: context.trustView(source) }, now);
    if (verdict.is === 'open') return verdict;
    memory.gate.proof = verdict.proof;
    findings.problem = verdict.problem;
    findings.waitingFor = 'trust';
    findings.recheckAt = Math.min(findings.recheckAt ?? Infinity, verdict.until);
    return undefined;
  }

  /** Stores a new certificate: as the pending one, or in the Secret that Pods mount. */
  async #replace(
    step: Step & { is: 'prepare' | 'issue' | 'promote' },
    round: Round,
    warning: TrustWarning | undefined,
  ): Promise<'rest' | 'again'> {
    const { context, item, spec, findings } = this.job;
    const { signer, stored, pending, nextKey } = round;
    this.#checkMutable(round.snapshot);
    const key =
      step.is === 'promote'
        ? step.pending.key
        : (step.key ?? this.keys.get(keyOf(item), spec.key, [stored?.served?.leaf.key, pending?.key]));
    if (!key) findings.waitingFor = 'key';
    if (!key || !this.#takeTurn()) return 'rest';

    const now = context.clock.now();
    // Even a second ahead of the API server's clock, its calls would fail for that second.
    const validity = validityFor(spec, Math.min(now, context.client.serverTime() ?? now));
    const ca = signer.is === 'ca' ? signer.ca : undefined;
    const leaf = step.is === 'promote' ? step.pending : signCertificate(spec.profile, validity, key, ca?.leaf);
    const chain = { leaf, ...(ca ? chainUnder(ca) : { intermediates: [], root: leaf }) };
    checkSigned(chain);
    const requestId = step.is === 'promote' ? step.pending.requestId : step.requestId;
    if (step.is === 'prepare') {
      if (await nextKey?.save({ ...leaf, requestId })) this.keys.forget(keyOf(item));
      return 'again';
    }
    const response = requestId ? { id: requestId, ca: leaf.sha256 } : undefined;
    const wanted = await encodeSecret({ ...round, chain, is: 'new', response }, now);
    checkWouldStay(round, wanted, startOf(chain));
    if (!(await this.#write(round, wanted))) return 'again';
    this.keys.forget(keyOf(item));
    if (warning) this.#tell('Warning', warning.reason, warning.message);
    this.#tellIssued(chain, round);
    return 'again';
  }

  #tellIssued(chain: IssuedChain, { spec, stored, reissue, revision }: Round): void {
    const cut =
      endOf(chain) < chain.leaf.notAfter ? ' That is when its CA ends; it is reissued when that is renewed.' : '';
    this.#tell(
      'Normal',
      'Issued',
      `Issued a certificate, valid until ${timestamp(endOf(chain))}, because ${reissue?.because}.${cut}`,
    );
    if (!spec.profile.isCa || stored?.served || (revision === 0 && !stored?.state)) return;
    this.#tell(
      'Warning',
      'CARecreated',
      `This CA had to be made anew, because ${reissue?.because}. Whoever trusts only the old one will refuse what ` +
        `the new one signs. To go back, restore Secret ${keyOf(this.job.secret)} from a backup, in place of this one.`,
    );
  }

  #checkMutable({ object }: SecretSnapshot): void {
    if (at(object, 'immutable') === true)
      conflict(
        this.job.secret,
        'is immutable',
        'Choose another spec.secretName, or create it again without "immutable".',
      );
  }

  #takeTurn(): boolean {
    const { context, memory, findings } = this.job;
    const { clock } = context;
    const wait = memory.limiter.take(clock.monotonic());
    if (wait > 0) Object.assign(findings, { waitingFor: 'turn', recheckAt: clock.now() + wait } satisfies Findings);
    return wait === 0;
  }

  async #write(round: Round, wanted: Contents): Promise<boolean> {
    const { context, item, secret, memory } = this.job;
    const { snapshot, stored } = round;
    if (changesData(snapshot.contents, wanted)) this.#checkMutable(snapshot);
    if (stored && displacesKey(round) && !(await keepPrevious(context, item, secret, stored))) return false;
    if (!(await snapshot.replace(wanted, context.signal))) return false;
    const now = context.clock.monotonic();
    if (memory.written && memory.written !== fingerprint(snapshot.contents)) {
      memory.limiter.undone(
        now,
        snapshot.object?.metadata.managedFields?.findLast(({ manager }) => manager !== context.fieldManager)?.manager,
      );
      if (memory.limiter.fight(now)) memory.limiter.hold(now + FIGHT_PAUSE);
    }
    memory.written = fingerprint(snapshot.contents, wanted);
    memory.failure = undefined;
    context.notify(secretDependency(context, secret));
    return true;
  }

  #tell(type: 'Normal' | 'Warning', reason: string, message: string): void {
    this.job.context.reporter.event(referenceTo(this.job.item), type, { reason, message });
  }
}
