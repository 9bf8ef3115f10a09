// `rotate --restart`: the controller's restarts, with the caller's permissions, for the Pods of the rotation's Secrets.
import { CERTIFICATES } from '../api/certificate.ts';
import { ceilToSecond, SECOND } from '../base/clock.ts';
import { groupBy } from '../base/lists.ts';
import { silentLog } from '../base/log.ts';
import { messageOf, timestamp } from '../base/text.ts';
import type { ClusterContext } from '../diagnose/context.ts';
import type { Dialer } from '../diagnose/dial.ts';
import { memoize } from '../diagnose/memoize.ts';
import { ApiError, hasStatus } from '../kube/errors.ts';
import { EventRecorder } from '../kube/events.ts';
import { keyOf, type NamespacedName } from '../kube/names.ts';
import { list } from '../kube/watch/list.ts';
import { explain } from '../restarts/decide.ts';
import { asksForRestarts, changedSecretNeeds } from '../restarts/gains.ts';
import { History } from '../restarts/history.ts';
import { listSubjects, look } from '../restarts/look.ts';
import type { Need, RunningPod } from '../restarts/need.ts';
import { ReloadTimes } from '../restarts/reload-times.ts';
import type { ServerSight } from '../restarts/sight.ts';
import {
  describeWorkload,
  findUnderWay,
  isUnderWay,
  type Judged,
  readTlsSecret,
  readWorkload,
  restart,
  survey,
} from '../restarts/survey.ts';
import type { Consumer } from '../workloads/consumers.ts';
import type { WorkloadName } from '../workloads/workload.ts';
import { type Issued, secretNameOf } from './issued.ts';

export interface RestartsContext extends ClusterContext {
  /** It gives a new one each time, since a dialer makes each handshake only once. */
  dialer(): Dialer;
  /** How long a stale Pod has to load its certificate. */
  delay: number;
  note(text: string): void;
}

/** A Secret that the new CA has signed. */
export interface Mounted {
  secret: Issued;
  consumers: readonly Consumer[];
  /** The `keyOf` each Pod behind its targets. */
  servers: ReadonlySet<string>;
  /** One of those is not verified yet. */
  isStale: boolean;
  /** The old CA is distrusted, and has left it. */
  isDropped: boolean;
}

interface Concern extends Mounted {
  /** The Pods that get a change of the Secret only by a restart, and that may be older than the last one. */
  candidates: Consumer[];
}

/** A survey reads every webhook and CRD, so it is not made on each pass. */
const PAUSE = 5 * SECOND;

const phaseOf = ({ secret, isDropped }: Mounted): string => `${secret.what} ${secret.chain[0]?.sha256} ${isDropped}`;
const idOf = (mounted: Mounted, { pod, startedAt }: Consumer): string => `${phaseOf(mounted)} ${pod.name} ${startedAt}`;

export class RotationRestarts {
  readonly #events: EventRecorder;
  readonly #history = new History();
  /** By namespace. */
  readonly #reloads: (namespace: string) => ReloadTimes;
  /** By namespace: the `keyOf` each Certificate that asks for restarts. */
  readonly #asking = new Map<string, Set<string>>();
  /** By `phaseOf`: when the Secret came into that phase. */
  readonly #changedAt = new Map<string, number>();
  /** By `idOf`: the Pods that need no restart, or have opted out. */
  readonly #excused = new Set<string>();
  /** By a Secret's `what`: what the last survey found in the way. */
  #obstacles = new Map<string, string[]>();
  #nextSurveyAt = 0;
  #current?: { workload: WorkloadName; secrets: string[] };
  /** The namespaces that were searched for a restart that another process began. */
  readonly #searched = new Set<string>();

  constructor(private readonly context: RestartsContext) {
    const { client, clock, signal } = context;
    this.#events = new EventRecorder(client, { clock, log: silentLog, term: () => signal, busy: () => false });
    this.#reloads = memoize(String, () => new ReloadTimes(context.delay));
  }

  /** Makes the restart that is due, if none is under way. It gives what is in the way, by each Secret's `what`. */
  async pass(all: readonly Mounted[]): Promise<Map<string, string[]>> {
    const { clock } = this.context;
    if (this.#current && !isUnderWay(await readWorkload(this.context, this.#current.workload), clock.now())) {
      this.#current = undefined;
      this.#nextSurveyAt = 0;
    }
    if (!this.#current && clock.monotonic() >= this.#nextSurveyAt) await this.#survey(await this.#concerns(all));

    const obstacles = new Map<string, string[]>();
    for (const { secret, candidates } of await this.#concerns(all)) {
      const waiting = candidates.map(({ pod }) => `Pod ${keyOf(pod)} is yet to be restarted`);
      obstacles.set(secret.what, this.#obstacles.get(secret.what) ?? waiting);
    }
    const { workload, secrets = [] } = this.#current ?? {};
    if (workload) for (const what of secrets) obstacles.set(what, [`${describeWorkload(workload)} is restarting`]);
    return obstacles;
  }

  async #asks(certificate: NamespacedName): Promise<boolean> {
    const { client, signal } = this.context;
    const { namespace } = certificate;
    if (!this.#asking.has(namespace)) {
      const { items } = await list(
        client,
        { resource: CERTIFICATES, namespace },
        (each) => asksForRestarts(each) || undefined,
        signal,
      );
      this.#asking.set(namespace, new Set(items.keys()));
    }
    return this.#asking.get(namespace)?.has(keyOf(certificate)) === true;
  }

  async #concerns(all: readonly Mounted[]): Promise<Concern[]> {
    const concerns: Concern[] = [];
    for (const mounted of all) {
      const { secret, consumers, servers, isStale, isDropped } = mounted;
      const { namespace, certificate: name } = secret.secret;
      const asks = name && consumers.length > 0 && (await this.#asks({ namespace, name }));
      // As without --restart, a server that presents the new certificate is done.
      const isFrozen = ({ pod, needsRestart }: Consumer): boolean =>
        needsRestart && !(isDropped && servers.has(keyOf(pod)));
      const candidates = consumers.filter(
        (each) => (asks || isFrozen(each)) && !this.#excused.has(idOf(mounted, each)),
      );
      if (isStale || candidates.length > 0) concerns.push({ ...mounted, candidates });
    }
    return concerns;
  }

  async #survey(concerns: readonly Concern[]): Promise<void> {
    const { clock } = this.context;
    const obstacles = new Map<string, string[]>();
    const subjects = concerns.length > 0 ? await listSubjects(this.context) : [];
    for (const group of groupBy(({ secret }) => secret.secret.namespace, concerns)) {
      const { namespace } = group[0].secret.secret;
      const servers = await look(this.context, subjects, namespace, this.context.dialer());
      const judged = await this.#judge(namespace, group, servers);
      for (const each of judged) {
        const secrets = group.flatMap(({ secret }) =>
          each.needs.some((need) => need.secret.name === secret.secret.secret) ? secret.what : [],
        );
        const obstacle = await this.#carryOut(each, secrets);
        for (const what of secrets) if (obstacle) obstacles.set(what, [...(obstacles.get(what) ?? []), obstacle]);
      }
      // What is decided for the next namespace would be out of date by its turn.
      if (this.#current) break;
    }
    this.#obstacles = obstacles;
    if (concerns.length > 0) this.#nextSurveyAt = clock.monotonic() + Math.min(PAUSE, this.context.delay);
  }

  async #judge(namespace: string, concerns: readonly Concern[], servers: ServerSight[]): Promise<Judged[]> {
    const { clock } = this.context;
    const changed = [];
    for (const concern of concerns.filter(({ candidates }) => candidates.length > 0)) {
      const secret = await readTlsSecret(this.context, namespace, concern.secret.secret.secret);
      if (!secret) continue;
      const gainedAt = this.#changedAt.get(phaseOf(concern)) ?? secret.writtenAt ?? clock.now();
      this.#changedAt.set(phaseOf(concern), gainedAt);
      const isCandidate = ({ name }: RunningPod): boolean => concern.candidates.some(({ pod }) => pod.name === name);
      const needsOf = (pods: readonly RunningPod[]): Need[] =>
        changedSecretNeeds(secret, { gainedAt, leaves: [] }, pods.filter(isCandidate), SECOND);
      changed.push({ secret, needsOf });
    }
    const judged = await survey(this.context, {
      namespace,
      servers,
      changed,
      covers: (name) => concerns.some(({ secret }) => secretNameOf(secret.secret).name === name),
      dueAt: this.#reloads(namespace).round(clock.now()),
      history: this.#history,
      restarted: [],
      isAskedFor: true,
    });
    const needs = judged.flatMap(({ needs, decision }) =>
      decision.is === 'leave' && decision.reason === 'OptedOut' ? [] : needs,
    );
    for (const concern of concerns) {
      const inNeed = new Set(
        needs.flatMap(({ pod, secret }) => (secret.name === concern.secret.secret.secret ? pod.name : [])),
      );
      for (const each of concern.candidates) if (!inNeed.has(each.pod.name)) this.#excused.add(idOf(concern, each));
    }
    return judged;
  }

  /** Gives the obstacle that is left. */
  async #carryOut(judged: Judged, secrets: string[]): Promise<string | undefined> {
    const { what, reference, needs, workload, decision } = judged;
    const phrase = (sentences: string): string => sentences.replace(/\.$/, '');
    if (decision.is === 'leave') {
      const isExcused = decision.reason === 'OptedOut' && needs.every(({ cause }) => cause === 'SecretChanged');
      return isExcused ? undefined : phrase(explain(what, needs, decision));
    }
    if (decision.is === 'wait') {
      const until = timestamp(ceilToSecond(decision.until));
      return decision.for === 'reload'
        ? `${what} is restarted at ${until}, unless it reloads`
        : `${what} waits for a rollout`;
    }
    const { namespace } = needs[0].pod;
    if (!this.#current && !this.#searched.has(namespace)) {
      const other = await findUnderWay(this.context, { namespace });
      this.#searched.add(namespace);
      this.#current = other && { workload: other, secrets };
    }
    if (!workload || this.#current) return `${what} is next to be restarted`;
    this.#current = { workload, secrets };
    try {
      await restart(this.context, judged, this.#history);
    } catch (error) {
      if (!(error instanceof ApiError) || hasStatus(error, 504)) throw error;
      this.#current = undefined;
      return `${what} could not be restarted: ${phrase(messageOf(error))}`;
    }
    const message = `Restarted ${what}, since ${decision.why}.`;
    this.context.note(message);
    this.#events.record({ involvedObject: reference, type: 'Normal', reason: 'Restarted', message });
    await this.#events.flush();
    return undefined;
  }
}
