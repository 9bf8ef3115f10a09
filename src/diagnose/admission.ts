// Which of the requests that a webhook's own repair needs would go through that webhook.
import { at, listAt, stringAt } from '../base/json.ts';
import { type Selector, toSelector } from '../kube/labels.ts';

const REQUESTS = [
  { resource: 'pods', group: '', operations: ['CREATE'] },
  { resource: 'replicasets', group: 'apps', operations: ['CREATE', 'UPDATE'] },
  { resource: 'secrets', group: '', operations: ['CREATE', 'UPDATE'] },
  { resource: 'leases', group: 'coordination.k8s.io', operations: ['CREATE', 'UPDATE'] },
] as const;

type RepairRequest = (typeof REQUESTS)[number];

/** A webhook that fails closed, and whose rules match writes of Pods, ReplicaSets, Secrets or Leases. */
export interface Interceptor {
  name: string;
  pointer: string;
  resources: RepairRequest['resource'][];
  namespaceSelector: Selector;
  objectSelector: Selector;
  /** It has `matchConditions`, which are CEL and are not evaluated here. */
  conditional: boolean;
}

function matches(rule: unknown, { resource, group, operations }: RepairRequest): boolean {
  const lists = (key: string, ...wanted: readonly string[]): boolean =>
    listAt(rule, key).some((item) => item === '*' || wanted.some((each) => each === item));
  return (
    at(rule, 'scope') !== 'Cluster' &&
    lists('apiGroups', group) &&
    lists('apiVersions', 'v1') &&
    lists('operations', ...operations) &&
    // The API server lets `/*` match the resource itself as well as its subresources.
    lists('resources', resource, `${resource}/*`, '*/*')
  );
}

export function toInterceptor(webhook: unknown, pointer: string): Interceptor | undefined {
  const rules = listAt(webhook, 'rules');
  const matched = REQUESTS.filter((request) => rules.some((rule) => matches(rule, request)));
  if (matched.length === 0 || at(webhook, 'failurePolicy') === 'Ignore') return undefined;
  return {
    name: stringAt(webhook, 'name') ?? '',
    pointer,
    resources: matched.map(({ resource }) => resource),
    namespaceSelector: toSelector(at(webhook, 'namespaceSelector')),
    objectSelector: toSelector(at(webhook, 'objectSelector')),
    conditional: listAt(webhook, 'matchConditions').length > 0,
  };
}
