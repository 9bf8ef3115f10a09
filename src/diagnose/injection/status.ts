// A survey runs with the caller's access and files, not the controller's. This tells the two apart.
import { messageOf } from '../../base/text.ts';
import type { Unlisted } from '../../injector/injector.ts';
import type { TargetStatus } from '../../injector/status.ts';
import type { Unseen } from '../../injector/sources/resolve.ts';
import { apiServerSource } from '../../injector/sources/apiserver.ts';
import { hasStatus } from '../../kube/errors.ts';
import { nameOf, type Resource } from '../../kube/resource.ts';
import { BUILT_IN_KINDS } from '../../injector/targets/kinds.ts';

/** How a target stands, as far as the caller can tell. */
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

function describeUnseen({ source, problem }: Unseen): string {
  const start = `The source ${source.id} was not checked`;
  if (problem.reason === 'SourceForbidden') return `${start}, since your own access is not enough: ${problem.message}`;
  if (source.object) return `${start}: ${problem.message}`;
  return source === apiServerSource
    ? `${start}: your kubeconfig gives no certificate-authority. Use one that does.`
    : `${start}: it is a file of the controller's. Name a copy with --file-source=${source.id.replace('file:', '')}=PATH.`;
}

export function observedStatusOf(status: TargetStatus): ObservedStatus {
  const { unseen, bare, reason, message, cause = message } = status;
  // A file that is not here, and that nobody has injected either, is most likely missing for the controller too.
  const hidden = unseen.filter(({ source }) => source.object ?? !bare);
  if (hidden.length > 0)
    return { ...status, ready: false, reason: 'NotChecked', message: hidden.map(describeUnseen).join(' ') };
  if (reason !== 'WriteFailed') return status;
  // A survey never writes, so it was the fetch of the object that failed.
  return { ...status, reason: 'NotChecked', message: `It was not checked, since you could not read it: ${cause}.` };
}
