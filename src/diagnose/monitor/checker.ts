// One run of the checks of `cainjector check`, from inside the controller.
import { CERTIFICATES } from '../../api/certificate.ts';
import { onAbort, sharedController } from '../../base/abort.ts';
import { type Clock, MINUTE, SECOND } from '../../base/clock.ts';
import { formatDuration } from '../../base/duration.ts';
import type { Log } from '../../base/log.ts';
import { messageOf } from '../../base/text.ts';
import type { Injector } from '../../injector/injector.ts';
import type { Settings } from '../../injector/settings.ts';
import { excludedBy, type Scope } from '../../injector/sources/scope.ts';
import type { Client } from '../../kube/client/client.ts';
import { ApiError } from '../../kube/errors.ts';
import { SECRETS } from '../../kube/resource.ts';
import { readKubernetesMinor } from '../../kube/version.ts';
import { type ListerWatcher, listOnce } from '../../kube/watch/lister-watcher.ts';
import type { Trust } from '../../pki/verify/verify.ts';
import { diagnose } from '../diagnose.ts';
import { type Connect, dialWith } from '../dial.ts';
import type { Facts } from '../facts.ts';
import { gatherFacts, type GatherOptions } from '../gather.ts';
import { assessInjection, type InjectionResult } from '../injection/assess.ts';
import { clusterInputs } from '../inputs/cluster.ts';
import type { Subject } from '../subject.ts';
import { withInheritedOverlaps } from './inherited-overlap.ts';
import { type MonitorResult, toResult, uncheckedResult } from './result.ts';

export interface CheckerContext extends Pick<
  GatherOptions,
  'leaseNamespace' | 'certificateIssuer' | 'certificateRequests'
> {
  client: Client;
  clock: Clock;
  log: Log;
  settings: Settings;
  clusterResourceNamespace: string;
  injector: Pick<Injector, 'conditions'>;
  connect: Connect;
  systemRoots: () => Promise<Trust>;
}

export const DIAL_TIMEOUT = 5 * SECOND;
const CONCURRENT_DIALS = 4;
/** For all the dials of a run, so that a Service with many silent Pods cannot keep a worker. */
const DIAL_BUDGET = 30 * SECOND;
const VERSION_REFRESH = 10 * MINUTE;

/** Never asks for a Secret or a Certificate outside the scope, and spares etcd the lists. */
function reader(client: Client, scope: Scope): ListerWatcher {
  const once = listOnce(client);
  return {
    live: false,
    listAndWatch(query, handler, signal) {
      const { resource, namespace = '', name } = query;
      if (name === undefined) return once.listAndWatch({ ...query, cached: true }, handler, signal);
      const flag = [SECRETS, CERTIFICATES].includes(resource) && excludedBy(scope, { namespace, name });
      if (flag) handler.failed(new ApiError(403, `it is outside ${flag}`));
      else once.listAndWatch(query, handler, signal);
    },
  };
}

export class Checker {
  #version?: { minor: Promise<number | undefined>; readAt: number };
  #systemRoots?: Promise<Trust>;

  constructor(private readonly context: CheckerContext) {}

  /** The subjects share each read and each handshake. It stops early when the signal aborts. */
  async *check(
    subjects: readonly Subject[],
    stop: AbortSignal,
    seen?: (facts: Facts) => void,
  ): AsyncGenerator<[Subject, MonitorResult]> {
    const { client, clock, log, settings, connect, leaseNamespace, certificateIssuer } = this.context;
    const [reads, dials] = [sharedController(), sharedController()];
    const { signal } = reads;
    const overBudget = new Error(`the time for this Service's handshakes, ${formatDuration(DIAL_BUDGET)}, ran out`);
    const cleanups = [onAbort(stop, () => reads.abort()), clock.after(DIAL_BUDGET, () => dials.abort(overBudget))];
    onAbort(signal, () => dials.abort());
    try {
      const dial = dialWith(connect, {
        timeout: DIAL_TIMEOUT,
        concurrency: CONCURRENT_DIALS,
        clock,
        signal: dials.signal,
      });
      const options: GatherOptions = {
        inputs: clusterInputs({ listerWatcher: reader(client, settings.scope), signal }),
        dialer: { dial, clusterIpFallback: false },
        systemRoots: () => (this.#systemRoots ??= this.context.systemRoots()),
        kubernetesMinor: await this.#kubernetesMinor(),
        clock,
        leaseNamespace,
        certificateIssuer,
        certificateRequests: this.context.certificateRequests,
      };
      const injections = await this.#injections(subjects, signal);
      for (const subject of subjects) {
        const injection = injections.get(subject);
        const result = await gatherFacts(subject, injection, options)
          .then(async (facts) => {
            if (!signal.aborted) seen?.(facts);
            const inherited = await withInheritedOverlaps(facts, options.inputs, this.context.clusterResourceNamespace);
            return toResult(inherited, diagnose(facts));
          })
          .catch((error: unknown) => {
            const message = `It was not checked: ${messageOf(error)}`;
            log.error(message, { kind: subject.kind.kind, name: subject.name });
            return uncheckedResult(subject, message);
          });
        if (signal.aborted) return;
        yield [subject, result];
        // With every read cached, hundreds of CRDs in a row would keep the event loop from the injector.
        await new Promise((resolve) => setImmediate(resolve));
      }
    } finally {
      for (const cleanup of cleanups) cleanup();
      reads.abort();
    }
  }

  async #injections(subjects: readonly Subject[], signal: AbortSignal): Promise<Map<Subject, InjectionResult>> {
    const { client, clock, settings, injector } = this.context;
    const ours = subjects.filter(({ kind }) => settings.kinds.includes(kind));
    const results = await assessInjection(ours, { client, clock, settings, signal, listerWatcher: listOnce(client) });
    const lagging = [...results].filter(([, { status }]) => status.reason === 'Pending');
    if (lagging.length === 0) return results;
    // Only the injector knows that its write was refused, or undone.
    const conditions = new Map(injector.conditions().map(([{ uid }, condition]) => [uid, condition]));
    for (const [{ uid }, result] of lagging) {
      const { reason, message = '' } = conditions.get(uid) ?? {};
      if (reason) result.status = { ...result.status, reason, message };
    }
    return results;
  }

  async #kubernetesMinor(): Promise<number | undefined> {
    const { client, clock } = this.context;
    const now = clock.monotonic();
    if (!this.#version || now - this.#version.readAt > VERSION_REFRESH)
      this.#version = { minor: readKubernetesMinor(client, client.stop), readAt: now };
    const minor = await this.#version.minor;
    if (minor === undefined) this.#version = undefined;
    return minor;
  }
}
