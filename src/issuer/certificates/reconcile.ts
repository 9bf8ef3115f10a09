// One Certificate: reads its Secret and its issuer, takes the plan's next step, and says what its status is.
import { createHash } from 'node:crypto';
import { CERTIFICATE_NAME } from '../../base/annotations.ts';
import { SECOND } from '../../base/clock.ts';
import { at } from '../../base/json.ts';
import { quote, timestamp } from '../../base/text.ts';
import { ApiError } from '../../kube/errors.ts';
import { keyOf, type NamespacedName } from '../../kube/names.ts';
import type { KubeObject } from '../../kube/resource.ts';
import { signCertificate } from '../../pki/sign.ts';
import { WriteLimiter } from '../../runtime/write-limiter.ts';
import { type Proof, trustGate } from '../rotation/gate.ts';
import { checkClaim } from '../stores/format.ts';
import { type SecretSnapshot, SecretStore } from '../stores/secret-store.ts';
import { type Contents, PermanentError } from '../stores/store.ts';
import { type Chain, chainUnder, endOf, MAX_CERTIFICATE_BYTES } from './chain.ts';
import { checkConflicts, conflict } from './conflict.ts';
import { type Context, readSecret, secretDependency } from './context.ts';
import type { KeyGenerator } from './key-generator.ts';
import { type Gate, nextStep, type PlanInput, type Step } from './plan.ts';
import { CertificateError, type Problem } from './problem.ts';
import { type Facts, type Reissue, renewalTime, validityFor, whyReissue } from './reissue.ts';
import { type CertificateItem, referenceTo } from './resources.ts';
import { changesAnything, changesData, encodeSecret, type Write } from './secret.ts';
import { signerFor } from './signer.ts';
import { type CertificateSpec, MAX_PASSWORD } from './spec.ts';
import { renewRequestedAt } from './status.ts';
import { encodePending, pendingOwner, pendingSecretOf, readPending, readStored } from './stored.ts';

/** What is remembered of a Certificate between reconciles. Losing it only makes a wait longer. */
export class Memory {
  readonly limiter = new WriteLimiter();
  /** When the next root was first read back from `ca.crt`, and when all targets were first seen to hold it. */
  gate?: { ca: string; publishedAt: number; proof?: Proof };
  /** The fingerprint of the Secret as we last wrote it, or found it right. */
  written?: string;
}

/** What a reconcile has found so far. It is filled in as it goes, so that a failure keeps the dates. */
export interface Findings {
  served?: Chain;
  /** Absent if the Secret holds what the spec asks for. */
  reissue?: Reissue;
  /** The Secret has been found right, apart from a renewal. */
  ready?: boolean;
  problem?: Problem;
  renewal?: number;
  revision?: number;
  /** The last `cmctl renew` that was carried out. */
  renewed?: string;
  /** What holds up the next step, in the normal course of things. */
  waitingFor?: 'key' | 'trust' | 'turn';
  /** When time alone will change something. */
  recheckAt?: number;
  /** In a dry run, the write that was left out. */
  would?: string;
}

/** Far more than the longest run of steps, with every race lost once. */
const MAX_ROUNDS = 12;
const FIGHT_PAUSE = 10 * SECOND;

/** Changes when another writer changes the Secret, but not when `cainjector rotate` annotates it. */
function fingerprint(...layers: (Contents | undefined)[]): string {
  const hash = createHash('sha256');
  for (const part of ['files', 'annotations', 'labels'] as const) {
    const merged = new Map(layers.flatMap((layer) => Object.entries<Buffer | string | undefined>(layer?.[part] ?? {})));
    for (const key of [...merged.keys()].sort()) {
      const value = merged.get(key);
      if (value !== undefined && !key.startsWith('cainjector/')) hash.update(`\0${key}\0`).update(value);
    }
  }
  return hash.digest('hex');
}

/** When to expect the renewal of each CA that ends before the leaf: at two thirds of its life. The leaf then follows. */
function caRenewals({ leaf, intermediates, root }: Chain): number[] {
  return [...intermediates, root].filter(({ notAfter }) => notAfter < leaf.notAfter).map((ca) => renewalTime({}, ca));
}

/** Refuses a certificate that would be reissued at once, such as one with its CA's own key and subject. */
function checkWouldStay(facts: Facts, wanted: Contents, issuedAt: number): void {
  const { files, annotations } = facts.stored ?? {};
  const stored = readStored({
    files: { ...files, ...wanted.files },
    annotations: { ...annotations, ...wanted.annotations },
  });
  const reissue = whyReissue({ ...facts, stored }, issuedAt);
  if (!reissue) return;
  throw new CertificateError(
    'InvalidSpec',
    `A new certificate would be replaced at once, because ${reissue.because}. ` +
      "It must not share both key and subject with its CA, and its CA's chain must not be too long.",
  );
}

/** One reconcile of one Certificate whose spec is valid. */
export class Reconcile {
  readonly #secret: NamespacedName;

  constructor(
    private readonly context: Context & { keys: KeyGenerator },
    private readonly item: CertificateItem,
    private readonly object: KubeObject,
    private readonly spec: CertificateSpec,
    private readonly memory: Memory,
    private readonly findings: Findings,
  ) {
    this.#secret = { namespace: item.namespace, name: spec.secretName };
  }

  async run(): Promise<void> {
    for (let round = 0; round < MAX_ROUNDS; round++) if ((await this.#round()) === 'rest') return;
    throw new Error(`Secret ${keyOf(this.#secret)} keeps being changed by another writer`);
  }

  /** Reads everything, and makes at most one write. */
  async #round(): Promise<'rest' | 'again'> {
    const { context, findings } = this;
    const snapshot = await readSecret(context, this.#secret);
    checkConflicts(context, this.item, this.#secret, snapshot);
    const input = await this.#assess(snapshot);
    const password = await this.#readPassword();
    const next = input.stored && (await this.#readPending(input));

    const now = context.clock.now();
    const planned = nextStep({ ...input, pending: next?.contents && readPending(next.contents) }, now);
    const gate = planned.is === 'gate' ? this.#passGate(planned.gate, now) : undefined;
    const step = planned.is === 'gate' ? (gate ? planned.then : planned.meanwhile) : planned;
    const write = {
      ...input,
      name: this.item.name,
      revision: Number(at(this.object, 'status', 'revision')) || 0,
      password,
    };

    if (step.is !== 'keep') {
      if (!context.dryRun) return this.#replace(step, write, snapshot, next, gate?.warning);
      findings.would = `issue a certificate in Secret ${keyOf(this.#secret)}, because ${input.reissue?.because}`;
      return 'rest';
    }
    context.keys.forget(keyOf(this.item));
    const wanted = await encodeSecret(
      { ...write, ...step, chain: step.served, is: this.#fits() ? 'fit' : 'unfit' },
      now,
    );
    if (changesAnything(snapshot.contents, wanted)) {
      if (context.dryRun) findings.would = `update Secret ${keyOf(this.#secret)}, and keep its certificate`;
      if (context.dryRun || !this.#takeTurn()) return 'rest';
      if ((await this.#write(snapshot, wanted)) && step.next && step.next.sha256 !== input.stored?.state?.next) {
        this.#tell(
          'Issuing',
          `Added the next root, ${step.next.subject || step.next.sha256}, to ca.crt, because ${input.reissue?.because}. It signs once every target holds it.`,
        );
      }
      return 'again';
    }
    this.memory.written = fingerprint(snapshot.contents);
    // Only now, so that a crash cannot lose a key whose certificate is published.
    if (next?.object && !(step.next && input.signer.is === 'selfSigned') && !context.dryRun)
      await next.remove(context.signal);
    return 'rest';
  }

  #fits(): boolean {
    const { reissue } = this.findings;
    return reissue === undefined || reissue.reason === 'Renewing';
  }

  /** Notes what the Secret holds, and then throws if the issuer is not ready. */
  async #assess({ contents }: SecretSnapshot): Promise<PlanInput> {
    const { context, spec, findings } = this;
    const signer = await signerFor(context, this.item).catch((error: unknown) => error as Error);
    const usable = signer instanceof Error ? undefined : signer;
    const stored = contents && readStored(contents, usable?.is === 'ca' ? usable.ca.root : undefined);
    const facts: Facts = { spec, stored, signer: usable, renewRequested: renewRequestedAt(this.object) };
    const now = context.clock.now();
    const reissue = whyReissue(facts, now);
    const served = stored?.served;
    const renewal = served && renewalTime(spec, served.leaf);
    const dates = served
      ? [renewal ?? 0, endOf(served), ...(stored?.published ?? []).map(({ notAfter }) => notAfter)]
      : [];
    Object.assign(findings, {
      served,
      reissue,
      problem: undefined,
      waitingFor: undefined,
      renewal: served && Math.min(renewal ?? 0, ...caRenewals(served)),
      revision: stored?.state?.revision,
      renewed: stored?.state?.renewed,
      recheckAt: Math.min(...dates.filter((time) => time > now)),
    } satisfies Findings);
    // What is served goes on working while the issuer, the password or the API server is out of order.
    findings.ready = this.#fits() && stored?.annotations[CERTIFICATE_NAME] === this.item.name;
    if (signer instanceof Error) throw signer;
    return { ...facts, signer, reissue };
  }

  async #readPassword(): Promise<string | undefined> {
    const password = this.spec.pkcs12?.password;
    if (typeof password !== 'object') return password;
    const secret = { namespace: this.item.namespace, name: password.name };
    const bytes = (await readSecret(this.context, secret)).contents?.files[password.key];
    if (Buffer.isBuffer(bytes) && bytes.length > 0 && bytes.length <= MAX_PASSWORD) return bytes.toString();
    throw new CertificateError(
      'PasswordNotFound',
      `Secret ${keyOf(secret)} has no keystore password of 1 to ${MAX_PASSWORD} bytes under the key ${quote(password.key)}. ` +
        'Create it, or correct spec.keystores.pkcs12.passwordSecretRef.',
    );
  }

  /** The Secret of the pending key, where there may be one. */
  async #readPending({ signer, stored, reissue }: PlanInput): Promise<SecretSnapshot | undefined> {
    if (signer.is !== 'selfSigned' && !stored?.state?.next) return undefined;
    const { apiVersion, kind, name, uid = '' } = referenceTo(this.item);
    const secret = pendingSecretOf(this.#secret);
    const store = new SecretStore(this.context, secret, 'Opaque', [{ apiVersion, kind, name, uid }]);
    const needed = reissue !== undefined && signer.is === 'selfSigned';
    if (needed) this.context.depend(secretDependency(this.context, secret));
    const snapshot = await store.read(this.context.signal);
    try {
      if (snapshot.contents)
        checkClaim(store.name, snapshot.contents, { owner: pendingOwner(this.#secret), role: 'ca' });
      return snapshot;
    } catch (error) {
      if (!(error instanceof PermanentError)) throw error;
      if (!needed) return undefined;
      throw new CertificateError('SecretConflict', `The next key cannot be stored. ${error.message}`);
    }
  }

  /** Undefined while the gate is closed. */
  #passGate(gate: Gate, now: number): { warning?: { reason: string; message: string } } | undefined {
    const { context, memory, findings } = this;
    const { targets } = context;
    const source = { namespace: this.item.namespace, secret: this.spec.secretName, certificate: this.item.name };
    context.depend({
      id: `targets ${keyOf(this.item)} ${source.secret}`,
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
    write: PlanInput & Pick<Write, 'name' | 'revision' | 'password'>,
    snapshot: SecretSnapshot,
    next: SecretSnapshot | undefined,
    warning: { reason: string; message: string } | undefined,
  ): Promise<'rest' | 'again'> {
    const { context, spec, findings } = this;
    const { signer, reissue } = write;
    this.#checkMutable(snapshot);
    const key = step.is === 'promote' ? step.pending.key : (step.key ?? context.keys.get(keyOf(this.item), spec.key));
    if (!key) findings.waitingFor = 'key';
    if (!key || !this.#takeTurn()) return 'rest';

    const now = context.clock.now();
    const ca = signer.is === 'ca' ? signer.ca : undefined;
    const leaf =
      step.is === 'promote' ? step.pending : signCertificate(spec.profile, validityFor(spec, now), key, ca?.leaf);
    if (leaf.pem.length > MAX_CERTIFICATE_BYTES) {
      const message = `The certificate would be larger than ${MAX_CERTIFICATE_BYTES / 1024} KiB. Give it fewer names.`;
      throw new CertificateError('LimitExceeded', message);
    }
    const requestId = step.is === 'promote' ? step.pending.requestId : step.requestId;
    if (step.is === 'prepare') {
      const pending = encodePending({ ...leaf, requestId }, pendingOwner(this.#secret));
      await this.#usingKey(() => next?.replace(pending, context.signal) ?? Promise.resolve(false));
      return 'again';
    }
    const chain = { leaf, ...(ca ? chainUnder(ca) : { intermediates: [], root: leaf }) };
    const response = requestId ? { id: requestId, ca: leaf.sha256 } : undefined;
    const wanted = await encodeSecret({ ...write, chain, is: 'new', response }, now);
    checkWouldStay(write, wanted, leaf.notBefore);
    if (await this.#usingKey(() => this.#write(snapshot, wanted))) {
      if (warning) context.reporter.event(referenceTo(this.item), 'Warning', warning);
      const cut =
        endOf(chain) < leaf.notAfter
          ? ` Its CA ends sooner, at ${timestamp(endOf(chain))}, and it is reissued when that is renewed.`
          : '';
      this.#tell(
        'Issued',
        `Issued a certificate, valid until ${timestamp(leaf.notAfter)}, because ${reissue?.because}.${cut}`,
      );
    }
    return 'again';
  }

  /** A new key is kept for another try only if it is certain that it was not stored. */
  async #usingKey(write: () => Promise<boolean>): Promise<boolean> {
    let mayBeStored = true;
    try {
      return (mayBeStored = await write());
    } catch (error) {
      mayBeStored = !(error instanceof ApiError && error.status < 500);
      throw error;
    } finally {
      if (mayBeStored) this.context.keys.forget(keyOf(this.item));
    }
  }

  #checkMutable({ object }: SecretSnapshot): void {
    if (at(object, 'immutable') === true)
      conflict(this.#secret, 'is immutable', 'Choose another spec.secretName, or create it again without "immutable".');
  }

  #takeTurn(): boolean {
    const { clock } = this.context;
    const wait = this.memory.limiter.take(clock.monotonic());
    if (wait > 0)
      Object.assign(this.findings, { waitingFor: 'turn', recheckAt: clock.now() + wait } satisfies Findings);
    return wait === 0;
  }

  async #write(snapshot: SecretSnapshot, wanted: Contents): Promise<boolean> {
    const { context, memory } = this;
    if (changesData(snapshot.contents, wanted)) this.#checkMutable(snapshot);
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
    context.notify(secretDependency(context, this.#secret));
    return true;
  }

  #tell(reason: string, message: string): void {
    this.context.reporter.event(referenceTo(this.item), 'Normal', { reason, message });
  }
}
