// A CRD's metadata does not show its conversion webhook, and a list of whole CRDs can be hundreds of megabytes.
import { MINUTE } from '../../base/clock.ts';
import { at } from '../../base/json.ts';
import { CRDS } from '../../injector/targets/kinds.ts';
import type { Client } from '../../kube/client/client.ts';
import { hasStatus, retryAfterOf } from '../../kube/errors.ts';
import type { KubeObject } from '../../kube/resource.ts';
import type { EventHandler } from '../../kube/watch/lister-watcher.ts';
import { type Attempt, Controller } from '../../runtime/controller.ts';
import type { Manager } from '../../runtime/manager.ts';
import type { Outcome } from '../../runtime/workqueue.ts';

interface Revision {
  uid?: string;
  generation: unknown;
  version?: string;
}

interface Crd {
  name: string;
  latest: Revision;
  /** The generation that was found to have no webhook. Only a new generation can have one. */
  plain?: { generation: unknown };
  /** Why the last fetch failed. */
  error?: Error;
}

export interface ConversionWebhooksOptions {
  client: Client;
  /** Resolves when a fetch may start. */
  turn(signal: AbortSignal): Promise<void>;
  /** Takes a whole CRD, or undefined for one that is gone. Returns whether it has a webhook. */
  found(name: string, crd: KubeObject | undefined): boolean;
}

const RETRY_FORBIDDEN = 10 * MINUTE;

function revisionOf({ metadata }: KubeObject): Revision {
  return { uid: metadata.uid, generation: at(metadata, 'generation'), version: metadata.resourceVersion };
}

function isPlain({ plain, latest }: Crd): boolean {
  return plain !== undefined && plain.generation === latest.generation;
}

/**
 * Fetches CRDs one at a time: each once a generation, and one with a webhook at every change, since its annotations
 * count too.
 */
export class ConversionWebhooks {
  /** For a watch on the metadata of CRDs. */
  readonly handler: EventHandler<Revision>;
  readonly #controller: Controller<Revision, Crd>;

  constructor(
    manager: Manager,
    private readonly options: ConversionWebhooksOptions,
  ) {
    this.#controller = new Controller<Revision, Crd>(manager, {
      workers: 1,
      added: (latest, name) => ({ name, latest }),
      updated(crd, latest) {
        const before = crd.latest;
        if (latest.uid !== before.uid) return 'replaced';
        crd.latest = latest;
        return latest.version === before.version || isPlain(crd) ? 'unchanged' : 'changed';
      },
      removed: ({ name }) => options.found(name, undefined),
      reconcile: (crd, attempt) => this.#fetch(crd, attempt),
    });
    this.handler = { ...this.#controller.handler, transform: revisionOf };
  }

  get fetching(): boolean {
    return this.#controller.queue.working;
  }

  /** Why some CRD could not be fetched, if one could not. */
  get error(): Error | undefined {
    return [...this.#controller.states.values()].find(({ error }) => error)?.error;
  }

  async #fetch(crd: Crd, { signal }: Attempt): Promise<Outcome> {
    if (isPlain(crd)) return { is: 'done' };
    const { name } = crd;
    await this.options.turn(signal);
    let object: KubeObject | undefined;
    try {
      object = await this.options.client.get({ resource: CRDS.resource, name }, { signal });
    } catch (error) {
      crd.error = error as Error;
      return { is: 'retry', notBefore: hasStatus(error, 403) ? RETRY_FORBIDDEN : retryAfterOf(error) };
    }
    if (signal.aborted) return { is: 'done' };
    crd.error = undefined;
    const hasWebhook = this.options.found(name, object);
    crd.plain = object && !hasWebhook ? { generation: revisionOf(object).generation } : undefined;
    return { is: 'done' };
  }
}
