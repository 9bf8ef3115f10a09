// What --enable-certificate-requests adds to a Certificate's reconcile: which go through a request, and their history.
import { isExternal } from '../../../api/certificate.ts';
import { renewRequestedAt, revisionOf } from '../../../api/status.ts';
import { at } from '../../../base/json.ts';
import type { SourceSettings } from '../../../injector/sources/source.ts';
import { distinct } from '../../../pki/certificate.ts';
import { isSameIssuer } from '../../lifecycle/reissue.ts';
import type { Signer } from '../../signers/signer.ts';
import type { SecretState, StoredCertificate } from '../../stores/decode-certificate.ts';
import type { Assignment, RequestRouting, Routed } from '../certificates/context.ts';
import type { RequestItem } from './items.ts';
import { chainAmong, readCaSources } from './outside-roots.ts';
import type { RequestIndex } from './request-index.ts';
import { deleteRequest, requestsOf, signByRequest } from './request-signer.ts';

function revisionServed({ object }: Assignment, state: SecretState | undefined): number {
  return Math.max(revisionOf(object), state?.revision ?? 0);
}

export class RequestRouter implements RequestRouting {
  constructor(
    readonly index: RequestIndex,
    private readonly settings: SourceSettings,
    private readonly autoApprove: boolean,
  ) {}

  route(job: Assignment, issuer: Signer, read: StoredCertificate | undefined): Routed | undefined {
    const { index, autoApprove } = this;
    const { context, item, object } = job;
    const external = isExternal(item.issuerRef);
    if (!external && autoApprove) return undefined;
    context.get(requestsOf(item.uid));
    const served = revisionServed(job, read?.state);
    const requestFor = (revision: number): RequestItem | undefined =>
      index.ownedBy(item).find((each) => each.revision === revision && isSameIssuer(each.issuerRef, item.issuerRef));
    // Once a request has failed, Issuing is false, so that `cmctl renew` works again. The request is then the record.
    const renewal =
      renewRequestedAt(object, read?.state) ?? read?.state?.renewing ?? requestFor(served + 1)?.order?.renewal;

    const sources = external ? readCaSources(job, this.settings) : undefined;
    const kept = sources?.partial ? (read?.published ?? []) : [];
    const roots = distinct([...(requestFor(served)?.roots ?? []), ...(sources?.certificates ?? []), ...kept]);
    const stored =
      external && read?.served
        ? {
            ...read,
            served: chainAmong(
              read.served.leaf,
              read.sent.slice(1),
              [...read.published, ...roots],
              context.clock.now(),
            ),
          }
        : read;
    const issuance = { job, index, revision: served + 1, stored, renewal, ca: issuer.ca, sources, autoApprove };
    return {
      signer: {
        ...issuer,
        ...(external && { roots }),
        needsStoredKey: true,
        sign: (asked) => signByRequest(issuance, asked),
      },
      stored,
      renewal,
      warnings: sources?.warning ? [sources.warning] : [],
    };
  }

  /** With nothing to issue, a request for a later revision has lost its key and its purpose. */
  async prune(job: Assignment, state: SecretState | undefined): Promise<void> {
    const owned = this.index.ownedBy(job.item).filter(({ revision }) => revision > 0);
    const served = revisionServed(job, state);
    const limit = Number(at(job.object, 'spec', 'revisionHistoryLimit') ?? 1);
    const history = owned
      .filter(({ revision }) => revision <= served)
      .sort((one, other) => other.revision - one.revision);
    const unwanted = owned.filter(({ revision, order }) => revision > served && order);
    for (const request of [...history.slice(limit), ...unwanted]) await deleteRequest(job, this.index, request);
  }
}
