// One pass of a rotation: read everything, make the writes that are due, and say how far it has come. All progress is
// in the cluster, so any number of commands can take passes, at once or after an interruption.
import { randomBytes } from 'node:crypto';
import { DISTRUST } from '../base/annotations.ts';
import { type Clock, SECOND } from '../base/clock.ts';
import { timestamp } from '../base/text.ts';
import type { Served } from '../diagnose/served.ts';
import { readPause } from '../diagnose/standby.ts';
import type { Settings } from '../injector/settings.ts';
import { listTargets } from '../injector/snapshot.ts';
import type { Target } from '../injector/targets/target.ts';
import { policyLike } from '../issuer/dedicated-ca/lifetime.ts';
import { Rotator } from '../issuer/dedicated-ca/rotator.ts';
import { COMMAND } from '../issuer/stores/format.ts';
import {
  hasNewerRequest,
  needsNewCa,
  readRequest,
  readResponse,
  ROTATION_REQUEST,
  type RotationRequest,
} from '../issuer/stores/rotation-request.ts';
import { type ClusterAccess, secretStores } from '../issuer/stores/secret-store.ts';
import { PermanentError, type StoreSnapshot } from '../issuer/stores/store.ts';
import { chainsTo, type Issued, issuedIn, type Observation, stillHeld, targetsOf } from './evidence.ts';
import { missing, neededToRotate, neededToVerify } from './permissions.ts';
import { nextDistrust, nextRequest, type RequestDecision, type RotationMemory } from './request.ts';
import { droppingStep, isPassed, type RotationStep, servingStep, stepsUntilSigned } from './steps.ts';
import { readSecret, type RotationSubject, secretNameOf } from './subject.ts';

export interface RotationContext extends ClusterAccess {
  subject: RotationSubject;
  settings: Settings;
  force: boolean;
  dropOld: boolean;
  /** Whether Pods may be reached by port-forward. */
  mayForward: boolean;
  /** Of cert-manager's Lease. */
  leaseNamespace: string;
  servedBy(targets: readonly Target[]): Promise<Served[]>;
  note(text: string): void;
  clock: Clock;
  signal: AbortSignal;
}

interface ReadSecret extends Issued {
  snapshot: StoreSnapshot;
}

/** Takes the issuer's steps for a Secret of `cainjector issue`, with the names and lifetimes that it has now. */
function rotatorOf(context: RotationContext): Rotator {
  const { subject, client, clock } = context;
  return new Rotator({
    ...secretStores(context, secretNameOf(subject.root)),
    owner: COMMAND,
    policy(state) {
      const policy = policyLike(state);
      if (policy) return { ...policy, exactTime: client.serverTime() !== undefined };
      throw new PermanentError(
        'NotOwned',
        `${subject.what} has no usable certificate. Run "cainjector issue" on it first.`,
      );
    },
    clock,
    report() {},
  });
}

export class Rotation {
  /** How many steps `pass` gives at the end. */
  readonly length: number;
  /** For a Secret of `cainjector issue`, which may have no process that would answer the request. */
  readonly #rotator?: Rotator;
  #memory: RotationMemory = {};

  constructor(private readonly context: RotationContext) {
    this.length = 4 + Number(context.subject.below.length > 0) + Number(context.dropOld);
    if (context.subject.kind === 'Secret') this.#rotator = rotatorOf(context);
  }

  /** Throws unless the subject can be rotated from here, and the caller may do all of it. It starts nothing. */
  async prepare(): Promise<void> {
    const { client, subject, settings, force, dropOld, mayForward, signal } = this.context;
    await this.#refuseBesideCertManager();
    const forPods = force ? [] : neededToVerify(await this.#servers(await this.#observe()), mayForward);
    const lacking = await missing(client, [...neededToRotate(subject, settings, dropOld), ...forPods], signal);
    if (lacking.length > 0) throw new Error(`nothing was changed, because you may not: ${lacking.join('; ')}.`);
    await this.#rotator?.preview(signal);
  }

  /** The steps that are done, and then the one that is not, if any. */
  async pass(): Promise<RotationStep[]> {
    const { subject, force, dropOld, clock, signal } = this.context;
    if (this.#memory.request) await this.#rotator?.ensure(signal);
    const observation = await this.#observe();
    const { request, ca } = (await this.#request(observation)) ?? {};
    if (!ca || !observation.all.every(({ chain }) => chainsTo(chain, [ca]))) await this.#refuseBesideCertManager();
    const steps = stepsUntilSigned(observation, ca, { kind: subject.kind, force });
    if (!request || !ca || !steps.every(isPassed)) return steps;

    const servers = await this.#servers(observation);
    signal.throwIfAborted();
    steps.push(servingStep(observation, servers, { ca, old: request.old, force, now: clock.now() }));
    if (!dropOld || !steps.every(isPassed)) return steps;

    await this.#distrust(observation, request.old);
    return [...steps, droppingStep(observation, request.old)];
  }

  /** Removes the request, so that the next run makes a new key. */
  finish(): Promise<void> {
    return this.#removeRequest(({ id }) => id === this.#memory.request?.id);
  }

  /**
   * For a command that gives up. A Certificate's issuer may be standing by for a reason that only it can see, so a request
   * that it has not answered is taken back. True if it was.
   */
  async withdraw(signal: AbortSignal): Promise<boolean> {
    const { subject } = this.context;
    if (subject.kind !== 'Certificate') return false;
    const snapshot = await readSecret(this.context, subject.root, signal);
    const annotations = snapshot.contents?.annotations;
    if (!needsNewCa(readRequest(annotations), readResponse(annotations))) return false;
    return snapshot.replace({ files: {}, annotations: { [ROTATION_REQUEST]: undefined } }, signal);
  }

  /**
   * Throws if cert-manager has the Certificate. It would never answer, and a request that stayed would replace the CA at
   * some later takeover, when nobody expects it.
   */
  async #refuseBesideCertManager(): Promise<void> {
    const { subject, leaseNamespace } = this.context;
    const pause = subject.kind === 'Certificate' && (await readPause(this.context, leaseNamespace));
    if (!pause) return;
    await this.#removeRequest(() => true);
    const message = `${subject.what} cannot be rotated from here. ${pause.message} Use "cmctl renew" instead.`;
    throw new PermanentError('NotOwned', message);
  }

  async #removeRequest(isMeant: (request: RotationRequest) => boolean): Promise<void> {
    const { subject, signal } = this.context;
    for (;;) {
      const snapshot = await readSecret(this.context, subject.root, signal);
      const request = readRequest(snapshot.contents?.annotations);
      if (!request || !isMeant(request)) return;
      if (await this.#annotate(snapshot, ROTATION_REQUEST, undefined)) return;
    }
  }

  async #observe(): Promise<Observation<ReadSecret>> {
    const { subject, signal } = this.context;
    const read = async (secret: RotationSubject['root']): Promise<ReadSecret> => {
      const snapshot = await readSecret(this.context, secret, signal);
      return { ...issuedIn(secret, snapshot.contents), snapshot };
    };
    const [root, ...below] = await Promise.all([read(subject.root), ...subject.below.map(read)]);
    const targets = await listTargets(this.context, signal);
    signal.throwIfAborted();
    return { root, below, all: [root, ...below], targets };
  }

  #servers({ all, targets }: Observation): Promise<Served[]> {
    return this.context.servedBy(targetsOf(all, targets));
  }

  /** Keeps the request up to date on the Secret. Undefined when there is none yet. */
  async #request(observation: Observation<ReadSecret>): Promise<RequestDecision | undefined> {
    const { force, clock } = this.context;
    const { root } = observation;
    // Its issuer brings it back.
    if (!root.annotations) return undefined;
    if (hasNewerRequest(root.annotations))
      throw new PermanentError('NewerFormat', `a later release is rotating ${root.what}. Upgrade cainjector.`);
    const newId = randomBytes(8).toString('hex');
    const decision = nextRequest(observation, this.#memory, { force, now: clock.now(), newId });
    const { request, isNew, write } = decision;
    const isStored = write === undefined || (await this.#annotate(root.snapshot, ROTATION_REQUEST, write));
    if (isNew && !isStored) return undefined;
    if (!isNew && !this.#memory.request) {
      const since = timestamp(Math.floor(request.requestedAt / SECOND) * SECOND);
      this.context.note(
        `Carrying on the rotation from ${since}. If a key has leaked since then, run this again afterwards.`,
      );
    }
    this.#memory = decision;
    return decision;
  }

  /** The issuer takes what a Secret distrusts out of its `ca.crt`, and the injector out of its targets. */
  async #distrust(observation: Observation<ReadSecret>, old: readonly string[]): Promise<void> {
    const held = stillHeld(observation, old);
    for (const secret of observation.all) {
      const distrust = nextDistrust(secret, held, old);
      if (distrust) await this.#annotate(secret.snapshot, DISTRUST, distrust);
    }
  }

  /** False if the Secret has changed since it was read. */
  #annotate(snapshot: StoreSnapshot, name: string, value: string | undefined): Promise<boolean> {
    return snapshot.replace({ files: {}, annotations: { [name]: value } }, this.context.signal);
  }
}
