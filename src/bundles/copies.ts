// The copies of one Bundle in one kind: which exist, and which of them need a write.
import type { V1OwnerReference } from '@kubernetes/client-node';
import { childController } from '../base/abort.ts';
import type { Clock } from '../base/clock.ts';
import type { Client } from '../kube/client/client.ts';
import { hasStatus, retryAfterOf } from '../kube/errors.ts';
import { type Labels, selects } from '../kube/labels.ts';
import { keyOf } from '../kube/names.ts';
import type { KubeObject, Resource } from '../kube/resource.ts';
import type { ListerWatcher } from '../kube/watch/lister-watcher.ts';
import type { Attempt, ListState } from '../runtime/controller.ts';
import type { Outcome } from '../runtime/workqueue.ts';
import { WriteLimiter } from '../runtime/write-limiter.ts';
import type { BundleContent, WantedCopy } from './content.ts';
import { type CopyKind, isCurrent, isWritten, type SeenCopy, toSeenCopy } from './copy.ts';
import { ForeignObject, isRefusal, removeCopy, whyFailed, writeCopy } from './write.ts';

export interface CopiesContext {
  client: Client;
  listerWatcher: ListerWatcher;
  clock: Clock;
  /** Those that take copies: not the terminating ones, nor those outside the scope. */
  namespaces: ReadonlyMap<string, Labels>;
  ignoreNamespaces: readonly string[];
  /** The first list may come from the API server's cache. */
  cachedLists?: boolean;
  /** Queues a copy for `work`, or with undefined takes it out of the queue. */
  schedule(key: string, job: CopyJob | undefined): void;
  wrote(kind: CopyKind, result: 'success' | 'rejected' | 'error'): void;
}

/** A copy that needs a write, or is being fought over. */
export interface CopyJob {
  copies: Copies;
  key: string;
  /** It has been right for this content before, and someone has changed it since. */
  undone: boolean;
  /** Its request is under way. */
  writing?: boolean;
  /** Why the last attempt failed. A refusal is this copy's own trouble; anything else is the cluster's. */
  failure?: { message: string; refused: boolean };
}

/** A key in the queue takes a few KiB, so only this many copies wait there for their first write. */
const MAX_QUEUED = 64;

export class Copies {
  listState: ListState = 'pending';
  /** By `NAMESPACE/NAME`, or `NAME` for a ClusterTrustBundle. */
  readonly jobs = new Map<string, CopyJob>();
  readonly #seen = new Map<string, SeenCopy>();
  readonly #limiters = new Map<string, WriteLimiter>();
  readonly #stop: AbortController;
  /** How many jobs have had no answer yet. */
  #untried = 0;
  /** Those of them that are not in the queue yet. */
  readonly #backlog = new Set<CopyJob>();
  #content?: BundleContent;

  constructor(
    readonly kind: CopyKind,
    readonly resource: Resource,
    private readonly owner: V1OwnerReference,
    private readonly context: CopiesContext,
    /** The Bundle's status may have changed. */
    private readonly changed: () => void,
    signal: AbortSignal,
  ) {
    this.#stop = childController(signal);
    // By name and not by label, so that someone else's object of that name is seen too.
    const where = this.#namespaced ? { namesakes: owner.name, exceptNamespaces: context.ignoreNamespaces } : {};
    context.listerWatcher.listAndWatch(
      { resource, ...where, metadataOnly: true, cached: context.cachedLists },
      {
        transform: (object) => toSeenCopy(object, owner),
        replaced: (items) => {
          this.#seen.clear();
          for (const [key, seen] of items) this.#seen.set(key, seen);
          this.listState = 'listed';
          this.reviewAll();
          changed();
        },
        changed: (key, seen) => {
          const wanted = this.#wantedAt(key);
          const wasRight = wanted !== undefined && isCurrent(this.#seen.get(key), wanted.signature);
          this.#saw(key, seen);
          this.#review(key, wasRight);
        },
        failed: (error) => {
          if (this.listState !== 'listed' || hasStatus(error, 403)) this.listState = error;
          changed();
        },
      },
      this.#stop.signal,
    );
  }

  /** Every job has had an answer, one way or the other. */
  get tried(): boolean {
    return this.#untried === 0;
  }

  /** How many objects hold something that the Bundle wrote. */
  get written(): number {
    let count = 0;
    for (const seen of this.#seen.values()) if (isWritten(seen)) count++;
    return count;
  }

  /** How many copies are right. */
  get current(): number {
    let count = 0;
    for (const [key, seen] of this.#seen) if (isCurrent(seen, this.#wantedAt(key)?.signature ?? '')) count++;
    return count;
  }

  /** With undefined, every copy stays as it is. */
  setContent(content: BundleContent | undefined): void {
    if (content === this.#content) return;
    this.#content = content;
    this.#backlog.clear();
    for (const key of this.jobs.keys()) this.#drop(key);
    this.#limiters.clear();
    this.reviewAll();
  }

  /** Whether the Bundle wants a copy there, and that is not right yet. */
  lacks(key: string): boolean {
    return typeof this.#needAt(key) === 'object';
  }

  /** Whether the object there holds something that the Bundle wrote. */
  hasWritten(key: string): boolean {
    return isWritten(this.#seen.get(key));
  }

  reviewNamespace(namespace: string): void {
    if (this.#namespaced) this.#review(keyOf({ namespace, name: this.owner.name }));
  }

  reviewAll(): void {
    const { name } = this.#content?.copies[this.kind] ?? this.owner;
    const places = this.#namespaced ? [...this.context.namespaces.keys()].map((each) => `${each}/${name}`) : [name];
    for (const key of new Set([...places, ...this.#seen.keys(), ...this.jobs.keys()])) this.#review(key);
  }

  stop(): void {
    this.#stop.abort();
    this.setContent(undefined);
  }

  async work(job: CopyJob, { signal, failures }: Attempt): Promise<Outcome> {
    const { key } = job;
    const { client, clock } = this.context;
    const need = this.#needAt(key);
    if (!need) return this.#rest(job);
    const limiter = job.undone ? (this.#limiters.get(key) ?? new WriteLimiter()) : undefined;
    if (limiter) this.#limiters.set(key, limiter);
    const wait = limiter?.take(clock.monotonic());
    if (wait) return { is: 'again', after: wait };

    const [name = '', namespace] = key.split('/').reverse();
    const request = {
      client,
      kind: this.kind,
      address: { resource: this.resource, namespace, name },
      owner: this.owner,
      signal,
    };
    const before = this.#seen.get(key);
    let response: KubeObject | undefined;
    job.writing = true;
    try {
      response = await (need === 'removal' ? removeCopy(request) : writeCopy(request, before, need));
    } catch (error) {
      signal.throwIfAborted();
      const refused = isRefusal(error, failures);
      // The watch is about to bring what got in first.
      if (!refused && hasStatus(error, 409)) return { is: 'retry' };
      this.#fail(job, whyFailed(error, request), refused);
      if (error instanceof ForeignObject) return { is: 'wait' };
      this.context.wrote(this.kind, refused ? 'rejected' : 'error');
      return { is: 'retry', notBefore: retryAfterOf(error) };
    } finally {
      job.writing = false;
    }
    this.context.wrote(this.kind, 'success');
    limiter?.undone(clock.monotonic(), undefined);
    const after = response && toSeenCopy(response, this.owner);
    // What the watch has brought meanwhile may be newer than the response.
    if (this.#seen.get(key) === before) this.#saw(key, after);
    if (need === 'removal' ? isWritten(after) : !isCurrent(after, need.signature)) {
      this.#fail(
        job,
        'the write was accepted, but did not take effect. Look for a mutating webhook that changes it',
        true,
      );
      return { is: 'retry' };
    }
    if (!this.#needAt(key)) return this.#rest(job);
    // It was undone before the response came, or the watch lags.
    if (this.jobs.get(key) === job) this.#update(job, { undone: true });
    return { is: 'again', after: 0 };
  }

  get #namespaced(): boolean {
    return this.kind !== 'ClusterTrustBundle';
  }

  #saw(key: string, seen: SeenCopy | undefined): void {
    if (seen) this.#seen.set(key, seen);
    else this.#seen.delete(key);
  }

  #labelsAt(key: string): Labels | undefined {
    return this.context.namespaces.get(key.slice(0, key.indexOf('/')));
  }

  #wantedAt(key: string): WantedCopy | undefined {
    const wanted = this.#content?.copies[this.kind];
    if (!this.#namespaced) return wanted?.name === key ? wanted : undefined;
    const labels = this.#labelsAt(key);
    return labels && this.#content && selects(this.#content.namespaces, labels) ? wanted : undefined;
  }

  #needAt(key: string): WantedCopy | 'removal' | undefined {
    if (!this.#content || this.listState !== 'listed') return undefined;
    // A namespace that is terminating, or has not been seen yet, is left alone.
    if (this.#namespaced && !this.#labelsAt(key)) return undefined;
    const [wanted, seen] = [this.#wantedAt(key), this.#seen.get(key)];
    if (wanted) return isCurrent(seen, wanted.signature) ? undefined : wanted;
    return isWritten(seen) && !seen?.deleting ? 'removal' : undefined;
  }

  #review(key: string, undone = false): void {
    let job = this.jobs.get(key);
    if (!this.#needAt(key)) {
      if (!this.#wantedAt(key)) this.#limiters.delete(key);
      // Dropping a job would abort its request, of which this may be the echo. Such a job ends in its next turn.
      if (!job || (!job.writing && !this.#limiters.has(key))) return this.#drop(key);
    } else if (!job) {
      this.jobs.set(key, (job = { copies: this, key, undone }));
      if (!undone && this.#untried++ === 0) this.changed();
      if (!undone && this.#untried - this.#backlog.size > MAX_QUEUED) this.#backlog.add(job);
    }
    if (!this.#backlog.has(job)) this.context.schedule(this.#queueKey(key), job);
  }

  /** A job has had its first answer, or needs none, which makes room for the next. */
  #answered(): void {
    if (--this.#untried === 0) this.changed();
    const [next] = this.#backlog;
    if (!next || this.#untried - this.#backlog.size >= MAX_QUEUED) return;
    this.#backlog.delete(next);
    this.context.schedule(this.#queueKey(next.key), next);
  }

  /** The copy is right. A fight over it stays a failure until it has ended. */
  #rest(job: CopyJob): Outcome {
    if (this.jobs.get(job.key) !== job) return { is: 'done' };
    const fight = this.#limiters.get(job.key)?.fight(this.context.clock.monotonic());
    if (!fight) {
      this.#drop(job.key);
      return { is: 'done' };
    }
    this.#fail(job, 'something keeps undoing our writes. Stop that writer, or leave it out of the Bundle', true);
    return { is: 'again', after: fight.endsIn };
  }

  #fail(job: CopyJob, message: string, refused: boolean): void {
    if (this.jobs.get(job.key) !== job) return;
    const isNews = job.failure?.message !== message;
    this.#update(job, { failure: { message, refused } });
    if (isNews) this.changed();
  }

  #update(job: CopyJob, change: Partial<CopyJob>): void {
    const wasUntried = isUntried(job);
    Object.assign(job, change);
    if (wasUntried) this.#answered();
  }

  #drop(key: string): void {
    const job = this.jobs.get(key);
    if (!job) return;
    this.jobs.delete(key);
    this.#backlog.delete(job);
    this.context.schedule(this.#queueKey(key), undefined);
    if (isUntried(job)) this.#answered();
    if (job.failure || this.jobs.size === 0) this.changed();
  }

  /** It starts with the namespace, so that namespaces take turns. */
  #queueKey(key: string): string {
    return `${key} ${this.kind} ${this.owner.name}`;
  }
}

function isUntried({ undone, failure }: CopyJob): boolean {
  return !undone && !failure;
}
