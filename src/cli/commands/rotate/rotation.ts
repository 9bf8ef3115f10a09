// One pass of a rotation: read everything, make the writes that are due, and say how far it has come. All progress is
// in the cluster, so any number of commands can take passes, at once or after an interruption.
import { randomBytes } from 'node:crypto';
import { DISTRUST } from '../../../base/annotations.ts';
import { type Clock, DAY, SECOND } from '../../../base/clock.ts';
import { count, timestamp } from '../../../base/text.ts';
import type { Served } from '../../../diagnose/served.ts';
import { MAX_DISTRUSTED } from '../../../injector/distrust.ts';
import type { Settings } from '../../../injector/settings.ts';
import { listTargets, type Snapshot as Targets } from '../../../injector/snapshot.ts';
import { heldBy, type Target } from '../../../injector/targets/target.ts';
import {
  hasNewerRequest,
  readDistrusted,
  readRequest,
  readResponse,
  ROTATION_REQUEST,
  type RotationRequest,
  writeRequest,
} from '../../../issuer/stores/rotation-request.ts';
import type { Rotator } from '../../../issuer/dedicated-ca/rotator.ts';
import type { ClusterAccess } from '../../../issuer/stores/secret-store.ts';
import { PermanentError, type StoreSnapshot } from '../../../issuer/stores/store.ts';
import { keyOf } from '../../../kube/names.ts';
import type { Certificate } from '../../../pki/certificate.ts';
import {
  chainsTo,
  includes,
  type Issued,
  issuedIn,
  lackingTargets,
  notReissued,
  oldCaHolders,
  oldCas,
  staleServers,
  targetsOf,
} from './evidence.ts';
import type { RotationStep } from './progress.ts';
import { readSecret, secretNameOf, type RotationSubject } from './subject.ts';

export interface RotationContext extends ClusterAccess {
  subject: RotationSubject;
  settings: Settings;
  force: boolean;
  dropOld: boolean;
  /** For a Secret of `cainjector issue`, which may have no process that would answer the request. */
  rotator?: Rotator;
  /** Why the built-in issuer leaves the Certificate to cert-manager, if it does. */
  standby(): Promise<string | undefined>;
  servedBy(targets: readonly Target[]): Promise<Served[]>;
  note(text: string): void;
  clock: Clock;
  signal: AbortSignal;
}

interface Stored extends Issued {
  snapshot: StoreSnapshot;
}

interface Observation {
  root: Stored;
  below: Stored[];
  all: Stored[];
  targets: Targets;
}

/** An older request is not carried on: its key may well have leaked since, with whatever brings the user here now. */
const MAX_REQUEST_AGE = DAY;

const WHO_ANSWERS: Record<RotationSubject['kind'], string> = {
  Service: 'If this lasts, see that the controller runs with --enable-issuer, and is of this release or later.',
  Certificate: 'If this lasts, see that the controller runs with --enable-certificate-issuer.',
  Secret: '',
};
const WHY_NOT_INJECTED = 'If this lasts, "cainjector status" says why.';

export class Rotation {
  /** How many steps `pass` gives at the end. */
  readonly length: number;
  /** The request that this command made or joined. It outlives the annotation, which the first to finish removes. */
  #request?: RotationRequest;
  /** The CA that was last given in response. If the issuer loses its key and makes another, it joins the old ones. */
  #ca?: string;

  constructor(private readonly context: RotationContext) {
    this.length = 4 + Number(context.subject.below.length > 0) + Number(context.dropOld);
  }

  /** The servers behind the targets, before anything is changed. */
  async servers(): Promise<Served[]> {
    const { all, targets } = await this.#observe();
    return this.context.servedBy(targetsOf(all, targets));
  }

  /**
   * Throws if cert-manager has the Certificate. It would never answer, and a request that stayed would replace the CA at
   * some later takeover, when nobody expects it.
   */
  async refuseBesideCertManager(): Promise<void> {
    const why = await this.context.standby();
    if (why === undefined) return;
    await this.#removeRequest(() => true);
    const message = `${this.context.subject.what} cannot be rotated from here. ${why} Use "cmctl renew" instead.`;
    throw new PermanentError('NotOwned', message);
  }

  /** The steps that are done, and then the one that is not, if any. */
  async pass(): Promise<RotationStep[]> {
    const steps: RotationStep[] = [];
    for await (const step of this.#steps()) {
      steps.push(step);
      if (step.obstacles.length > 0 && !step.forced) break;
    }
    return steps;
  }

  /** Removes the request, so that the next run makes a new key. */
  finish(): Promise<void> {
    return this.#removeRequest(({ id }) => id === this.#request?.id);
  }

  async #removeRequest(isMeant: (request: RotationRequest) => boolean): Promise<void> {
    const { subject, signal } = this.context;
    for (;;) {
      const snapshot = await readSecret(this.context, subject.root, signal);
      const request = readRequest(snapshot.contents?.annotations);
      if (!request || !isMeant(request)) return;
      if (await snapshot.replace({ files: {}, annotations: { [ROTATION_REQUEST]: undefined } }, signal)) return;
    }
  }

  async *#steps(): AsyncGenerator<RotationStep> {
    const { subject, force, dropOld, rotator, clock, signal } = this.context;
    if (this.#request) await rotator?.ensure(signal);
    const observed = await this.#observe();
    const { root, below, all, targets } = observed;
    const { request, ca } = await this.#sync(observed);
    if (!ca || !observed.all.every(({ chain }) => chainsTo(chain, [ca]))) await this.refuseBesideCertManager();
    yield {
      goal: 'the new CA to be published',
      result: `The new CA is published: ${ca?.subject || '(no subject)'}, SHA-256 ${ca?.sha256}.`,
      obstacles: ca ? [] : ['the issuer has not answered yet'],
      advice: WHO_ANSWERS[subject.kind],
    };
    if (!request || !ca) return;

    const own = targetsOf([root], targets);
    yield {
      goal: 'every target to hold it',
      result:
        own.length > 0 ? `Every target holds it (${count(own.length, 'target')}).` : `No target names ${root.what}.`,
      obstacles: lackingTargets(root, targets, ca),
      advice: WHY_NOT_INJECTED,
      forced: force,
    };
    yield {
      goal: 'the new CA to sign',
      result: 'The new CA signs.',
      obstacles: chainsTo(root.chain, [ca]) ? [] : [`${root.what} has the old certificate`],
      advice: WHO_ANSWERS[subject.kind],
    };
    if (below.length > 0) {
      const signed = below.every(({ chain }) => chainsTo(chain, [ca]));
      yield {
        goal: 'the Certificates under it to be trusted and reissued',
        result: `The targets of ${count(below.length, 'Certificate')} under it hold it, and it signs each.`,
        obstacles: [...new Set(below.flatMap((secret) => notReissued(secret, targets, ca)))],
        advice: 'If this lasts, "cainjector status" or "cainjector status certificate" says why.',
        forced: force && signed,
      };
    }

    const servers = await this.context.servedBy(targetsOf(all, targets));
    signal.throwIfAborted();
    const known = [...all.flatMap(({ published }) => published), ...targets.targets.flatMap(heldBy)];
    const old = known.filter(({ sha256 }) => request.old.includes(sha256));
    const serving = new Set(servers.filter(({ chain }) => chain && chainsTo(chain, [ca])).map(({ what }) => what));
    const down = servers.flatMap(({ down, unverified }) => (down ? [` ${unverified}`] : []));
    yield {
      goal: 'every ready Pod to serve the new certificate',
      result: `Every ready Pod serves the new certificate (${serving.size} verified).${[...new Set(down)].join('')}`,
      obstacles: staleServers(servers, all, { ca, old, now: clock.now() }),
      advice: 'A kubelet takes up to two minutes to update a mounted Secret. Restart a Pod that does not reload it.',
      forced: force,
    };
    if (!dropOld) return;

    await this.#distrust(all, old, request);
    yield {
      goal: 'the old CA to leave',
      result: 'The old CA has left ca.crt and every target.',
      obstacles: oldCaHolders(all, targets, request.old),
      advice: WHY_NOT_INJECTED,
    };
  }

  async #observe(): Promise<Observation> {
    const { subject, signal } = this.context;
    const read = async (secret: RotationSubject['root']): Promise<Stored> => {
      const snapshot = await readSecret(this.context, secret, signal);
      return { ...issuedIn(secret, snapshot.contents), snapshot };
    };
    const [root, ...below] = await Promise.all([read(subject.root), ...subject.below.map(read)]);
    const targets = await listTargets(this.context, signal);
    signal.throwIfAborted();
    return { root, below, all: [root, ...below], targets };
  }

  /** Makes or joins a request, and keeps it up to date on the Secret. `ca` is the new CA, once it is published. */
  async #sync(observed: Observation): Promise<{ request?: RotationRequest; ca?: Certificate }> {
    const { force, clock, signal } = this.context;
    const { root, all, targets } = observed;
    const annotations = root.snapshot.contents?.annotations;
    // Its issuer brings it back.
    if (!annotations) return {};
    if (hasNewerRequest(annotations))
      throw new PermanentError('NewerFormat', `a later release is rotating ${root.what}. Upgrade cainjector.`);

    const [stored, response] = [readRequest(annotations), readResponse(annotations)];
    const current = stored ?? this.#request;
    const answer = response?.id === current?.id ? response?.ca : undefined;
    const ca = root.published.find(({ sha256 }) => sha256 === answer);
    const lost = this.#ca && answer && this.#ca !== answer ? [this.#ca] : [];
    const old = [...new Set([...(current?.old ?? []), ...(this.#request?.old ?? []), ...lost])];
    const expired = !this.#request && stored && clock.now() - stored.requestedAt > MAX_REQUEST_AGE;
    const signers = root.published.filter((each) => chainsTo(root.chain, [each]));
    // A scheduled rotation has replaced the requested CA already.
    const overtaken =
      answer &&
      (!ca || (signers.some(({ sha256 }) => sha256 !== answer && !old.includes(sha256)) && !includes(signers, answer)));

    const fresh = !current || expired || overtaken;
    const request: RotationRequest = fresh
      ? {
          id: randomBytes(8).toString('hex'),
          requestedAt: clock.now(),
          old: [...new Set([...old, ...oldCas(all, targets)])],
        }
      : { ...current, old };
    request.force = force || request.force || undefined;
    const newCa = fresh ? undefined : ca;
    const unsigned = newCa ? all.filter(({ chain }) => !chainsTo(chain, [newCa])) : all;
    if (newCa && unsigned.length > 0) {
      const proven = all.filter(
        (each) => includes(each.published, newCa.sha256) && lackingTargets(each, targets, newCa).length === 0,
      );
      request.proven = proven.length > 0 ? newCa.sha256 : undefined;
      request.provenFor = proven.length > 0 ? proven.map(({ secret }) => keyOf(secretNameOf(secret))) : undefined;
    }
    // Once everything is signed, a request that another command has removed is not put back.
    const text = stored || unsigned.length > 0 ? writeRequest(request) : undefined;
    if (text !== undefined && text !== annotations[ROTATION_REQUEST]) {
      const written = await root.snapshot.replace({ files: {}, annotations: { [ROTATION_REQUEST]: text } }, signal);
      if (!written && fresh) return {};
    }
    if (!this.#request && !fresh) {
      const since = timestamp(Math.floor(request.requestedAt / SECOND) * SECOND);
      this.context.note(
        `Carrying on the rotation from ${since}. If a key has leaked since then, run this again afterwards.`,
      );
    }
    this.#request = request;
    this.#ca = newCa?.sha256 ?? (fresh ? undefined : this.#ca);
    return { request, ca: newCa };
  }

  /** The issuer takes what a Secret distrusts out of its `ca.crt`, and the injector out of its targets. */
  async #distrust(secrets: Stored[], stillHeld: Certificate[], { old }: RotationRequest): Promise<void> {
    for (const { snapshot } of secrets) {
      const before = readDistrusted(snapshot.contents?.annotations);
      const all = new Set([...stillHeld.map(({ sha256 }) => sha256), ...old, ...before]);
      const wanted = [...all].slice(0, MAX_DISTRUSTED);
      if (!snapshot.contents || wanted.every((sha256) => before.includes(sha256))) continue;
      await snapshot.replace({ files: {}, annotations: { [DISTRUST]: wanted.join(',') } }, this.context.signal);
    }
  }
}
