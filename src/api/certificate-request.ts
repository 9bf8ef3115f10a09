// cert-manager's CertificateRequest. This reader checks nothing; `request-spec.ts` reads what is asked for.
import { stringAt } from '../base/json.ts';
import { cut } from '../base/text.ts';
import type { KubeObject, Resource } from '../kube/resource.ts';
import { GROUP } from './certificate.ts';
import { conditionOf } from './status.ts';

export const CERTIFICATE_REQUESTS: Resource = { group: GROUP, version: 'v1', plural: 'certificaterequests' };

export const REVISION = 'cert-manager.io/certificate-revision';
/** The Secret whose `tls.key` a `selfSigned` issuer signs with. */
export const KEY_SECRET = 'cert-manager.io/private-key-secret-name';

/** The last three are final. */
export type RequestPhase = 'unapproved' | 'approved' | 'issued' | 'denied' | 'failed';

export interface RequestProgress {
  phase: RequestPhase;
  /** What its approver or its issuer has said, if anything. */
  says: string;
  /** When it reached a final phase, if it says so. */
  endedAt?: number;
}

const MAX_SAYS = 600;

/** A denial counts before anything else, and a certificate only with an approval. */
export function progressOf(request: KubeObject): RequestProgress {
  const [approved, denied, invalid, ready] = ['Approved', 'Denied', 'InvalidRequest', 'Ready'].map((type) =>
    conditionOf(request, type),
  );
  const by = (phase: RequestPhase, condition: typeof ready, time = condition?.since): RequestProgress => ({
    phase,
    says: cut(condition?.message || condition?.reason || '', MAX_SAYS),
    endedAt: Date.parse(time ?? '') || undefined,
  });
  if (denied?.status) return by('denied', denied);
  if (invalid?.status) return by('failed', invalid);
  // Ready was false while it was pending too, so its own time may be much earlier.
  if (ready?.status === false && ['Failed', 'Denied'].includes(ready.reason))
    return by('failed', ready, stringAt(request.status, 'failureTime'));
  if (!approved?.status) return { phase: 'unapproved', says: '' };
  return ready?.status ? { ...by('issued', ready), says: '' } : { ...by('approved', ready), endedAt: undefined };
}

export function isFinal({ phase }: Pick<RequestProgress, 'phase'>): boolean {
  return phase !== 'unapproved' && phase !== 'approved';
}

/** A field that is in base64. */
export function bytesAt(value: unknown, field: string): Buffer {
  return Buffer.from(stringAt(value, field) ?? '', 'base64');
}
