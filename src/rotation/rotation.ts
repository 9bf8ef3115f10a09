// One pass of a rotation: read everything, make the writes that are due, and say how far it has come. All progress is
// in the cluster, so any number of commands can take passes, at once or after an interruption.
import { randomBytes } from 'node:crypto';
import { DISTRUST, INJECT_FROM, INJECT_FROM_SECRET } from '../base/annotations.ts';
import { type Clock, SECOND, sleep } from '../base/clock.ts';
import { groupBy } from '../base/lists.ts';
import { messageOf, timestamp } from '../base/text.ts';
import type { BundleReport } from '../bundles/snapshot.ts';
import { servesBundles } from '../diagnose/context.ts';
import type { Served } from '../diagnose/served.ts';
import { readPause } from '../diagnose/standby.ts';
import { unannotatedHolders } from '../diagnose/unannotated.ts';
import type { Settings } from '../injector/settings.ts';
import { listTargets } from '../injector/snapshot.ts';
import { describe, heldBy, type Target, trustedBy } from '../injector/targets/target.ts';
import { policyLike } from '../issuer/dedicated-ca/lifetime.ts';
import { Rotator } from '../issuer/dedicated-ca/rotator.ts';
import { listSome, PROPAGATION } from '../issuer/lifecycle/gate.ts';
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
import { hasStatus } from '../kube/errors.ts';
import { keyOf } from '../kube/names.ts';
import type { Certificate } from '../pki/certificate.ts';
import type { Consumer } from '../workloads/consumers.ts';
import { secretsBelow } from './below.ts';
import { bundleCaveats, copyConsumers, pastedBundles } from './bundles.ts';
import { CaTree } from './ca-tree.ts';
import { includes, isUnder, type Observation, oldAmong, stillHeld, targetsOf } from './evidence.ts';
import { factsOf, type Issued, issuedIn, secretNameOf } from './issued.ts';
import { paced } from './paced.ts';
import { missing, neededToRestart, neededToRotate, neededToVerify } from './permissions.ts';
import { ClusterReader } from './reader.ts';
import { nextDistrust, nextRequest, type RequestDecision, type RotationMemory } from './request.ts';
import type { RotationRestarts } from './restarts.ts';
import { type SecretStanding, type StandingFacts, standingsOf } from './standing.ts';
import {
  droppingStep,
  isAtDeadEnd,
  isPassed,
  reissuingStep,
  type RotationStep,
  servingStep,
  stepsUntilSigned,
} from './steps.ts';
import { readSecret, type RotationSubject } from './subject.ts';

export interface RotationContext extends ClusterAccess {
  subject: RotationSubject;
  settings: Settings;
  force: boolean;
  dropOld: boolean;
  /** Whether Pods may be reached by port-forward. */
  mayForward: boolean;
  /** Of cert-manager's Lease. */
  leaseNamespace: string;
  servedBy(targets: readonly Target[]): Promise<Map<Target, Served[]>>;
  /** With `--restart`. */
  restarts?: Pick<RotationRestarts, 'pass'>;
  note(text: string): void;
  clock: Clock;
  signal: AbortSignal;
}

export interface PassResult {
  /** Until the new CA signs, they end at the first that is not passed. */
  steps: RotationStep[];
  /** No further pass can get on: all steps are passed, or what is left needs someone to act. */
  isLast: boolean;
  /** Some Pods are being given their time, so there is no hurry. */
  isTimed?: boolean;
}

/** `snapshot` is of the root's Secret, for writing the request. */
type RootObservation = Observation & { snapshot: StoreSnapshot };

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
  readonly #reader: ClusterReader;
  #memory: RotationMemory = {};
  /** When each Secret was signed under the new CA. A later write to it does not start its Pods' time again. */
  #signed = { ca: '', at: new Map<string, number>() };
  /** The Pods that were unverified when the old CA was dropped, and the namespaces where that is not known. */
  readonly #unverified = new Map<string, Consumer>();
  readonly #unchecked = new Set<string>();
  /** `denied` once the caller has been refused their list. */
  #bundles: 'served' | 'unserved' | 'denied' = 'unserved';
  /** It is kept so that the certificates which have not changed are not parsed and verified again. */
  #last?: Observation;

  constructor(private readonly context: RotationContext) {
    this.length = 4 + Number(context.subject.isCa) + Number(context.dropOld);
    this.#reader = new ClusterReader(context.client, context.signal);
    if (context.subject.kind === 'Secret') this.#rotator = rotatorOf(context);
  }

  /** Throws unless the subject can be rotated from here, and the caller may do all of it. It starts nothing. */
  async prepare(): Promise<void> {
    const { client, subject, settings, force, dropOld, mayForward, signal } = this.context;
    await this.#refuseBesideCertManager();
    if (await servesBundles(this.context)) this.#bundles = 'served';
    const observation = await this.#observe();
    const servers = force ? [] : (await this.#servers(observation.all, observation)).values();
    const secrets = this.context.restarts ? observation.all.map(({ secret }) => secret) : [];
    const { found } = await this.#reader.consumers(secrets.map(secretNameOf));
    const needed = [
      ...neededToRestart(secrets, [...found.values()].flat()),
      ...neededToRotate(subject, observation.below, settings, dropOld),
      ...neededToVerify([...servers].flat(), mayForward),
    ];
    const lacking = await missing(client, needed, signal);
    if (lacking.length > 0) throw new Error(`nothing was changed, because you may not: ${lacking.join('; ')}.`);
    await this.#rotator?.preview(signal);
    if (!force) await this.#refuseForUnannotated(observation);
  }

  async pass(): Promise<PassResult> {
    const { dropOld, clock, signal } = this.context;
    let result = await this.#advance();
    if (result.isLast && dropOld) {
      // Until every API server has seen the bundles, one may still accept the old key. And a Secret that was being
      // made just then may have the old CA, so everything is read once more.
      await sleep(clock, PROPAGATION, signal);
      result = await this.#advance();
    }
    return result.isLast ? this.#withUnannotated(result) : result;
  }

  /** What the old CA was dropped without proof of, as sentences. */
  caveats(): string[] {
    const pods = [...this.#unverified.values()].map((consumer) => {
      const { pod, secret, workload, restartable, needsRestart, through = `Secret ${keyOf(secret)}` } = consumer;
      const who = `Pod ${keyOf(pod)}${workload === `Pod ${pod.name}` ? '' : ` (${workload})`}`;
      const fact = needsRestart
        ? `takes ${through} by subPath or into its environment, so it has the old one. Restart it`
        : `mounts ${through}. Restart it unless it reloads its files`;
      const command = restartable ? `: kubectl -n ${pod.namespace} rollout restart ${restartable}` : '.';
      return `Unverified: ${who} ${fact}${command}`;
    });
    const where = listSome([...this.#unchecked].sort());
    const unchecked = `Not checked: you may not list pods in ${where}, so Pods that mount the Secrets there were not waited for.`;
    return [
      ...pods,
      ...(this.#unchecked.size > 0 ? [unchecked] : []),
      ...(this.#bundles === 'denied' ? ['Not checked: you may not list Bundles, whose copies may hold this CA.'] : []),
      ...bundleCaveats(this.#last?.all ?? [], this.#last?.bundles ?? []),
    ];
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

  /** Throws while the new CA does not sign yet, for an object that would never be given it. */
  async #refuseForUnannotated(observation: Observation): Promise<void> {
    const { subject, clock } = this.context;
    const { request, ca } = nextRequest(observation, {}, { force: false, now: clock.now(), newId: '' });
    if (ca && isUnder(observation.root.chain, [ca])) return;
    // An intermediate, or a serving certificate itself, works as a bundle too, and is replaced too.
    const chains = observation.all.flatMap(({ chain }) => chain.map(({ sha256 }) => sha256));
    const holders = await this.#unannotated([...request.old, ...chains], ca);
    const { namespace, secret, certificate } = subject.root;
    const pasted = pastedBundles(observation.all, observation.bundles, [...request.old, ...chains], ca);
    if (pasted.length > 0)
      throw new Error(
        `nothing was changed, because clients would fail. These hold the old CA, and do not read ca.crt of Secret ${namespace}/${secret}: ${pasted.join(', ')}. ` +
          'Make that key the source of each, or pass --force and give them the new CA yourself.',
      );
    if (holders.length === 0) return;
    const annotation = certificate
      ? `${INJECT_FROM}=${namespace}/${certificate}`
      : `${INJECT_FROM_SECRET}=${namespace}/${secret}`;
    throw new Error(
      `nothing was changed, because calls would fail. The old CA is in what is not annotated, and so would not get the new one: ${holders.join(', ')}. ` +
        `Annotate each with ${annotation}, or pass --force and replace its caBundle yourself.`,
    );
  }

  /** Describes those that hold any of these certificates, unless they have been given `ca` too. */
  async #unannotated(sha256s: readonly string[], ca?: Certificate): Promise<string[]> {
    const { holders, unlisted } = await unannotatedHolders(this.context, new Set(sha256s));
    if (unlisted[0]) throw unlisted[0].error ?? new Error('a kind of target cannot be listed');
    return holders.filter((holder) => !ca || !includes(trustedBy(holder), ca.sha256)).map(describe);
  }

  /** Adds to the last step what is not annotated. Nothing will change that, so it is looked for only at the end. */
  async #withUnannotated(result: PassResult): Promise<PassResult> {
    const { dropOld } = this.context;
    const { request, answer } = this.#memory;
    const ca = this.#last?.root.published.find(({ sha256 }) => sha256 === answer);
    const holders = await this.#unannotated(request?.old ?? [], dropOld ? undefined : ca);
    const last = result.steps.at(-1);
    if (!last || holders.length === 0) return result;
    const fact = dropOld ? 'still trusts the old CA' : 'lacks the new CA';
    const obstacles = [...last.obstacles, ...holders.map((holder) => `${holder} is not annotated, and ${fact}`)];
    const advice = 'Replace the caBundle of what is not annotated with the ca.crt of the Secret.';
    return { ...result, steps: result.steps.with(-1, { ...last, obstacles, advice }) };
  }

  /** Reads everything, and makes the writes that are due. */
  async #advance(): Promise<PassResult> {
    const { subject, force, dropOld, signal } = this.context;
    if (this.#memory.request) await this.#rotator?.ensure(signal);
    const observation = await this.#observe();
    const { request, ca } = (await this.#request(observation)) ?? {};
    if (!ca || !observation.all.every(({ chain }) => isUnder(chain, [ca]))) await this.#refuseBesideCertManager();
    const steps = stepsUntilSigned(observation, ca, { kind: subject.kind, force });
    if (!request || !ca || !steps.every(isPassed)) return { steps, isLast: false };

    const { old } = request;
    const facts = await this.#gather(observation, ca, old);
    const restarts = await this.#restart(observation, facts);
    const standings = standingsOf(observation, { ...facts, restarts: restarts.toServe });
    if (subject.isCa) steps.push(reissuingStep(standings, force));
    steps.push(servingStep(standings, facts));
    if (dropOld) {
      const refusals = await this.#distrust(observation, standings, facts);
      const step = droppingStep(observation, standings, old);
      steps.push({ ...step, obstacles: [...refusals, ...step.obstacles, ...restarts.toDrop] });
    }
    return {
      steps,
      isLast: steps.every(isPassed) || isAtDeadEnd(observation, standings, dropOld ? old : undefined),
      isTimed: standings.some(({ waitsUntil }) => waitsUntil),
    };
  }

  /** The root is read first. Whatever was issued under an older state of it is then in the lists that follow. */
  async #observe(): Promise<RootObservation> {
    const { client, subject, signal } = this.context;
    const snapshot = await readSecret(this.context, subject.root, signal);
    const root = issuedIn(subject.root, factsOf(snapshot.object));
    const old = [readRequest(root.annotations), this.#memory.request].flatMap((request) => request?.old ?? []);
    const cas = new Set([...old, ...root.published.map(({ sha256 }) => sha256)]);
    const found = subject.isCa ? await secretsBelow(root, cas, CaTree.of(client, signal), this.#reader) : [];
    const [targets, bundles] = await Promise.all([listTargets(this.context, signal), this.#readBundles()]);
    signal.throwIfAborted();
    // A Secret that does not exist matters only if it has left the CA in a target: its Pods may still run.
    const hasLeftIt = (secret: Issued): boolean =>
      targetsOf([secret], targets).some((target) => oldAmong(heldBy(target), [...cas]).length > 0);
    const below = found.filter((secret) => secret.annotations ?? secret.isDenied ?? hasLeftIt(secret));
    this.#last = { root, below, all: [root, ...below], targets, bundles };
    return { ...this.#last, snapshot };
  }

  /** A caller who may not list them can still rotate, since the issuer's own gate waits for Bundles. */
  async #readBundles(): Promise<BundleReport[]> {
    if (this.#bundles !== 'served') return [];
    const reports = await (await import('../bundles/snapshot.ts')).readBundles(this.context);
    if (!(reports instanceof Error)) return reports;
    if (!hasStatus(reports, 403)) throw reports;
    this.#bundles = 'denied';
    return [];
  }

  async #servers(secrets: readonly Issued[], { targets }: Observation): Promise<Map<Target, Served[]>> {
    const servers = await this.context.servedBy(targetsOf(secrets, targets));
    this.context.signal.throwIfAborted();
    return servers;
  }

  /** Dials the servers, and finds the Pods, of the Secrets that the new CA has signed. */
  async #gather(observation: Observation, ca: Certificate, old: readonly string[]): Promise<StandingFacts> {
    const { force, dropOld, clock } = this.context;
    const signed = observation.all.filter(({ chain }) => isUnder(chain, [ca]));
    if (this.#signed.ca !== ca.sha256) this.#signed = { ca: ca.sha256, at: new Map() };
    const signedAt = this.#signed.at;
    for (const { what, writtenAt = Infinity } of signed)
      if (!signedAt.has(what)) signedAt.set(what, Math.min(writtenAt, clock.now()));

    const held = stillHeld(observation, old);
    const undropped = dropOld ? signed.filter((secret) => nextDistrust(secret, held, old)) : [];
    const { found, denied } = await this.#reader.consumers(
      undropped.map(({ secret }) => secretNameOf(secret)),
      copyConsumers(undropped, observation.bundles),
    );
    for (const namespace of denied) this.#unchecked.add(namespace);
    const servers = await this.#servers(signed, observation);
    return { ca, old, force, now: clock.now(), servers, consumers: found, signedAt };
  }

  /** With `--restart`, makes the restart that is due. It gives those that are left, for each of the last two steps. */
  async #restart(
    observation: Observation,
    facts: StandingFacts,
  ): Promise<{ toServe?: Map<string, string[]>; toDrop: string[] }> {
    const { restarts, dropOld } = this.context;
    if (!restarts) return { toDrop: [] };
    // A Pod that is restarted before its targets hold the new CA would fail its calls.
    const ready = standingsOf(observation, facts).filter(({ isSigned, reissue }) => isSigned && reissue.length === 0);
    const { found } = await this.#reader.consumers(ready.map(({ secret }) => secretNameOf(secret.secret)));
    const mounted = ready.map(({ secret, serving }) => {
      const behind = targetsOf([secret], observation.targets).flatMap((target) => facts.servers.get(target) ?? []);
      return {
        secret,
        consumers: found.get(keyOf(secretNameOf(secret.secret))) ?? [],
        servers: new Set(behind.flatMap(({ pod }) => (pod ? [keyOf(pod)] : []))),
        isStale: serving.length > 0,
        isDropped: dropOld && oldAmong(secret.published, facts.old).length === 0,
      };
    });
    const left = await restarts.pass(mounted);
    const dropped = new Set(mounted.flatMap(({ secret, isDropped }) => (isDropped ? [secret.what] : [])));
    return {
      toServe: new Map([...left].filter(([what]) => !dropped.has(what))),
      toDrop: [...new Set([...left].flatMap(([what, obstacles]) => (dropped.has(what) ? obstacles : [])))],
    };
  }

  /** Keeps the request up to date on the Secret. Undefined when there is none yet. */
  async #request(observation: RootObservation): Promise<RequestDecision | undefined> {
    const { force, clock } = this.context;
    const { root } = observation;
    // Its issuer brings it back.
    if (!root.annotations) return undefined;
    if (hasNewerRequest(root.annotations))
      throw new PermanentError('NewerFormat', `a later release is rotating ${root.what}. Upgrade cainjector.`);
    const newId = randomBytes(8).toString('hex');
    const decision = nextRequest(observation, this.#memory, { force, now: clock.now(), newId });
    const { request, isNew, write } = decision;
    const isStored = write === undefined || (await this.#annotate(observation.snapshot, ROTATION_REQUEST, write));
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

  /**
   * The issuer takes what a Secret distrusts out of its `ca.crt`, and the injector out of its targets. Leaves go first,
   * and the root last. It gives an obstacle for each write that failed, and goes on with the others.
   */
  async #distrust(
    observation: Observation,
    standings: readonly SecretStanding[],
    { ca, old }: StandingFacts,
  ): Promise<string[]> {
    const { signal } = this.context;
    const held = stillHeld(observation, old);
    const write = async ({ secret, unverified }: SecretStanding): Promise<string[]> => {
      try {
        // No key is kept from a list, and an update needs the whole Secret.
        const snapshot = await readSecret(this.context, secret.secret, signal);
        const current = factsOf(snapshot.object);
        const distrust = nextDistrust(current, held, old);
        if (!isUnder(current.chain, [ca]) || (distrust && !(await this.#annotate(snapshot, DISTRUST, distrust))))
          return [];
        for (const each of unverified) this.#unverified.set(`${keyOf(each.pod)} ${each.through ?? secret.what}`, each);
        return [];
      } catch (error) {
        signal.throwIfAborted();
        return [messageOf(error).replace(/\.$/, '')];
      }
    };
    const due = standings.filter(({ secret, mayDrop }) => mayDrop && nextDistrust(secret, held, old));
    const levels = groupBy(({ secret }) => String(secret.above.length), due).reverse();
    const refusals: string[][] = [];
    for (const level of levels) refusals.push((await paced(level, write)).flat());
    return refusals.flat();
  }

  /** False if the Secret has changed since it was read. */
  #annotate(snapshot: StoreSnapshot, name: string, value: string | undefined): Promise<boolean> {
    return snapshot.replace({ files: {}, annotations: { [name]: value } }, this.context.signal);
  }
}
