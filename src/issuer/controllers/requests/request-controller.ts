// Approves CertificateRequests, and signs the approved ones of our own issuers. It stands by with the Certificate issuer.
import { GROUP, isExternal } from '../../../api/certificate.ts';
import { CERTIFICATE_REQUESTS, isFinal, progressOf } from '../../../api/certificate-request.ts';
import { attempt } from '../../../api/problem.ts';
import type { SignerNames } from '../../../api/signer-names.ts';
import { conditionOf, nextStatus, patchStatus, type StatusChange } from '../../../api/status.ts';
import { SECOND } from '../../../base/clock.ts';
import { stringAt } from '../../../base/json.ts';
import { timestamp } from '../../../base/text.ts';
import type { Scope } from '../../../injector/sources/scope.ts';
import { retryAfterOf } from '../../../kube/errors.ts';
import type { KubeObject } from '../../../kube/resource.ts';
import type { ListerWatcher } from '../../../kube/watch/lister-watcher.ts';
import { Controller } from '../../../runtime/controller.ts';
import type { Manager } from '../../../runtime/manager.ts';
import type { Outcome } from '../../../runtime/workqueue.ts';
import type { CertificateIssuer } from '../certificates/certificate-issuer.ts';
import type { IssuerContext } from '../certificates/context.ts';
import { referenceToRequest, type RequestItem } from './items.ts';
import type { RequestIndex } from './request-index.ts';
import { requestsOf } from './request-signer.ts';
import { type RequestResult, signRequest } from './sign-request.ts';

export interface RequestSettings {
  listerWatcher: ListerWatcher;
  scope: Scope;
  index: RequestIndex;
  names: SignerNames;
  /** The signers whose requests we approve. `*` stands for all. */
  approves: readonly string[];
  /** Hears of each decision that we have written. */
  count(result: 'approved' | 'issued' | 'failed' | 'denied'): void;
}

const WORKERS = 8;
/** How often an issuer's kind is looked for, while its CRD is not installed. */
const REDISCOVER = 30 * SECOND;
const APPROVED = {
  status: true,
  reason: GROUP,
  message: 'Approved by cainjector, since --approve-signer-names has its issuer',
};

function statusFor(result: RequestResult, now: number): StatusChange {
  if (result.is === 'pending')
    return { conditions: { Ready: { status: false, reason: 'Pending', message: result.message } } };
  if (result.is === 'failed') {
    const Ready = { status: false, reason: 'Failed', message: `${result.reason}: ${result.message}` };
    return { conditions: { Ready }, fields: { failureTime: timestamp(now - (now % SECOND)) } };
  }
  const base64 = (pem: string): string => Buffer.from(pem).toString('base64');
  return {
    conditions: { Ready: { status: true, reason: 'Issued', message: 'The certificate is in status.certificate' } },
    fields: { certificate: base64(result.certificate), ca: base64(result.ca) },
  };
}

/** A denied request is not Ready, and says so, whoever denied it. */
function statusOfDenied(object: KubeObject, now: number): StatusChange {
  const Ready = {
    status: false,
    reason: 'Denied',
    message: 'An approver has denied it. Its Denied condition says why.',
  };
  const failureTime = stringAt(object.status, 'failureTime') ?? timestamp(now - (now % SECOND));
  return { conditions: { Ready }, fields: { failureTime } };
}

export class RequestController {
  readonly #controller: Controller<RequestItem, { item: RequestItem }>;

  constructor(
    private readonly manager: Manager,
    private readonly issuer: CertificateIssuer,
    private readonly settings: RequestSettings,
  ) {
    const { index, listerWatcher, scope } = settings;
    this.#controller = new Controller(manager, {
      name: 'certificaterequests',
      workers: WORKERS,
      leaderOnly: true,
      watches: issuer.watches,
      added: (item) => ({ item }),
      updated: (state, item) => {
        if (item.uid !== state.item.uid) return 'replaced';
        const { phase } = state.item;
        state.item = item;
        // Nothing else of a request can change, and the echo of our own Pending must not cut a backoff short.
        return phase === item.phase ? 'unchanged' : 'changed';
      },
      reconcile: (state, turn) =>
        issuer.inTurn(state.item.namespace, turn, (context) => this.#reconcile(context, state.item)),
    });
    issuer.addFollower(this.#controller);
    const changed = (key: string, before: RequestItem | undefined, after: RequestItem | undefined): void => {
      this.#controller.set(key, after?.isOpen ? after : undefined);
      for (const item of [before, after]) if (item?.owner) issuer.watches.notify(requestsOf(item.owner).id);
    };
    index.watch(listerWatcher, scope, { changed, listed: () => issuer.enqueueAll() }, manager.signal);
  }

  /** The requests that have not ended, of those that this replica looks after. */
  waiting(): RequestItem[] {
    if (!this.manager.leadership.term()) return [];
    const items = [...this.#controller.states.values()].map(({ item }) => item);
    return items.filter((item) => !isFinal(item) && !this.issuer.standsBy(item.namespace));
  }

  async #shouldApprove({ issuerRef, namespace }: RequestItem, signal: AbortSignal): Promise<boolean | 'no such kind'> {
    const { approves, names } = this.settings;
    if (!approves.some((name) => name === '*' || name.includes(`.${issuerRef.group || GROUP}/`))) return false;
    const own = await names.of(issuerRef, namespace, signal);
    return own ? ['*', ...own].some((name) => approves.includes(name)) : 'no such kind';
  }

  async #reconcile(context: IssuerContext, item: RequestItem): Promise<Outcome> {
    const { value, problem } = await attempt(() => this.#advance(context, item));
    context.signal.throwIfAborted();
    if (value) return value;
    context.reporter.event(referenceToRequest(item), 'Warning', problem);
    return { is: 'retry', notBefore: retryAfterOf(problem.fault) };
  }

  async #advance(context: IssuerContext, item: RequestItem): Promise<Outcome> {
    const { client, clock, signal, reporter } = context;
    const isOurs = !isExternal(item.issuerRef);
    const approves = item.phase === 'unapproved' && (await this.#shouldApprove(item, signal));
    if (approves === 'no such kind') return { is: 'again', after: REDISCOVER };
    if (!approves && (!isOurs || item.phase === 'unapproved')) return { is: 'wait' };
    const object = await client.get({ resource: CERTIFICATE_REQUESTS, ...item }, { signal });
    // The watch brings the change in a moment.
    if (!object || object.metadata.uid !== item.uid || progressOf(object).phase !== item.phase) return { is: 'wait' };

    // A signature that is made here leaves this process only in the write that approves it, so one write does for both.
    const signs = isOurs && item.phase !== 'denied';
    const result = signs ? await signRequest(context, item, object, !approves) : undefined;
    const now = clock.now();
    const change = item.phase === 'denied' ? statusOfDenied(object, now) : result && statusFor(result, now);
    const conditions = { ...(approves && { Approved: APPROVED }), ...change?.conditions };
    const status = nextStatus(object, { ...change, conditions }, now);
    if (status) {
      signal.throwIfAborted();
      // The watch may show the result before the response does. That ends this reconcile, and must not end the write.
      const written = await patchStatus(
        client,
        CERTIFICATE_REQUESTS,
        object,
        status,
        this.manager.leadership.term() ?? signal,
      );
      if (!written) return { is: 'again', after: 0 };
      this.#report(reporter, item, approves, result, conditionOf(object, 'Ready')?.reason);
      this.settings.index.update(written);
    }
    if (result?.is !== 'pending') return { is: 'done' };
    if (result.fault) return { is: 'retry', notBefore: retryAfterOf(result.fault) };
    return result.recheckAt === undefined ? { is: 'wait' } : { is: 'again', after: result.recheckAt - clock.now() };
  }

  #report(
    reporter: IssuerContext['reporter'],
    item: RequestItem,
    approved: boolean,
    result: RequestResult | undefined,
    was?: string,
  ): void {
    const about = referenceToRequest(item);
    if (approved) this.settings.count('approved');
    if (item.phase === 'denied') this.settings.count('denied');
    if (result && result.is !== 'pending') this.settings.count(result.is);
    if (result?.is === 'failed') reporter.event(about, 'Warning', result);
    if (result?.is === 'pending' && was !== 'Pending')
      reporter.event(about, 'Normal', { reason: 'Pending', message: result.message });
    if (result?.is === 'issued')
      reporter.event(about, 'Normal', { reason: 'CertificateIssued', message: 'Signed the request.' });
  }
}
