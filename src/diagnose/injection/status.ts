// `status` and `check` run with the caller's permissions and files. What only the caller lacks is `NotChecked`.
import { messageOf } from '../../base/text.ts';
import type { Unlisted } from '../../injector/snapshot.ts';
import type { TargetStatus } from '../../injector/status.ts';
import type { SourceResult } from '../../injector/sources/resolve.ts';
import { hasStatus } from '../../kube/errors.ts';
import { nameOf, type Resource } from '../../kube/resource.ts';
import { BUILT_IN_KINDS } from '../../injector/targets/kinds.ts';

/** A target's status, as far as the caller can tell. */
export interface ObservedStatus extends Omit<TargetStatus, 'reason'> {
  reason: TargetStatus['reason'] | 'NotChecked';
}

/** Says that the caller could not read something, which is no fault of the cluster. */
export function notChecked(what: string, error: unknown, verb: 'get' | 'list', resource: Resource): string {
  return hasStatus(error, 403)
    ? `${what} not checked: you may not ${verb} ${nameOf(resource)}. Ask for that permission, or use another --context.`
    : `${what} not checked: ${messageOf(error)}. Try again.`;
}

export function unlistedKind({ resource, error }: Unlisted): { kind: string; message: string } {
  const kind = BUILT_IN_KINDS.find((each) => each.resource === resource)?.kind ?? nameOf(resource);
  return { kind, message: notChecked('This kind was', error, 'list', resource) };
}

function describeUnread({ source, unread }: SourceResult): string {
  const start = `The source ${source.id} was not checked`;
  if (unread?.reason === 'SourceForbidden') return `${start}, since your own access is not enough: ${unread?.message}`;
  if (source.object) return `${start}: ${unread?.message}`;
  return source.kind === 'apiserver'
    ? `${start}: your kubeconfig gives no certificate-authority. Use one that does.`
    : `${start}: it is a file of the controller's. Name a copy with --file-source=${source.key}=PATH.`;
}

export function observedStatusOf(status: TargetStatus): ObservedStatus {
  const { results, bare, reason, message, cause = message } = status;
  // A file that is not here, and that nobody has injected either, is most likely missing for the controller too.
  const hidden = results.filter(({ source, unread }) => unread && (source.object ?? !bare));
  if (hidden.length > 0)
    return { ...status, ready: false, reason: 'NotChecked', message: hidden.map(describeUnread).join(' ') };
  if (reason !== 'WriteFailed') return status;
  // These commands never write, so it was the fetch of the object that failed.
  return { ...status, reason: 'NotChecked', message: `It was not checked, since you could not read it: ${cause}.` };
}
