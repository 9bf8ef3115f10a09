import { quote } from '../../base/text.ts';
import { keyOf } from '../../kube/names.ts';
import type { Interceptor } from '../admission.ts';
import type { Facts, ServerFacts } from '../facts.ts';
import { type Finding, finding } from '../finding.ts';
import { type KnownLabels, maySelect } from '../../kube/labels.ts';
import { serviceOf } from '../route.ts';
import { stateOf } from '../state.ts';

/** A write that it takes to repair a webhook. */
interface RepairWrite extends KnownLabels {
  resource: Interceptor['resources'][number];
  namespace: string;
  what: string;
}

const UNKNOWN: KnownLabels = { labels: new Map(), partial: true };

function writesFor({ server: { service }, route, pods = [], ownSecrets }: ServerFacts, facts: Facts): RepairWrite[] {
  const selector = serviceOf(route)?.selector;
  // With no Pod to look at, the Service's selector gives the labels that one would have at least.
  const assumed = selector?.size && !serviceOf(route)?.externalName ? [{ labels: selector, partial: true }] : [];
  const podLabels = pods.length > 0 ? pods.map(({ labels }) => ({ labels, partial: false })) : assumed;
  const { leaseNamespace } = facts;
  const lease = { what: `cainjector's Lease in ${leaseNamespace}`, labels: new Map(), partial: false };
  return [
    ...podLabels.map((labels): RepairWrite => ({
      resource: 'pods',
      namespace: service?.namespace ?? '',
      what: 'its own Pods',
      ...labels,
    })),
    ...ownSecrets.map((secret): RepairWrite => ({
      resource: 'secrets',
      ...secret,
      what: `its own Secret ${keyOf(secret)}`,
      partial: false,
    })),
    { resource: 'leases', namespace: leaseNamespace, ...lease },
  ];
}

/** Undefined when that depends on a label that is not known, or on `matchConditions`. */
function intercepts(webhook: Interceptor, write: RepairWrite, { namespaces }: Facts): boolean | undefined {
  if (!webhook.resources.includes(write.resource)) return false;
  const answers = [
    maySelect(webhook.namespaceSelector, namespaces.get(write.namespace) ?? UNKNOWN),
    maySelect(webhook.objectSelector, write),
    !webhook.conditional || undefined,
  ];
  return answers.includes(false) ? false : answers.includes(undefined) ? undefined : true;
}

const listOf = (writes: RepairWrite[]): string => [...new Set(writes.map(({ what }) => what))].join(' and ');

function judge(webhook: Interceptor, writes: RepairWrite[], failing: boolean, facts: Facts): Finding[] {
  const who = `Webhook ${quote(webhook.name)}`;
  const blocked = writes.filter((write) => intercepts(webhook, write, facts));
  if (blocked.length === 0) {
    const unknown = writes.filter((write) => intercepts(webhook, write, facts) === undefined);
    const why = webhook.conditional ? 'its matchConditions, which are not evaluated' : 'labels that could not be read';
    const message = `Whether ${who} blocks ${listOf(unknown)} was not checked: that depends on ${why}.`;
    return unknown.length > 0 && facts.is === 'cluster' ? [finding('info', 'NotChecked', message)] : [];
  }
  const namespaces = [...new Set(blocked.map(({ namespace }) => namespace))].join(', ');
  const effect = failing
    ? 'Its calls fail now, so the API server refuses those writes. Before any other fix, add'
    : 'Once its calls fail, the API server will refuse the writes that could repair it. Add';
  const message =
    `${who} has failurePolicy: Fail and covers ${listOf(blocked)}. ${effect} ` +
    `{key: kubernetes.io/metadata.name, operator: NotIn, values: [${namespaces}]} to its namespaceSelector.matchExpressions.`;
  return [finding(failing ? 'error' : 'warning', 'BlocksItself', message, webhook.pointer)];
}

/** A webhook that fails closed, and stands in the way of its own Pods, its own Secret or the injector's Lease. */
export function blocksItself(facts: Facts): Finding[] {
  return facts.servers.flatMap((server) => {
    const { interceptors } = server.server;
    if (interceptors.length === 0) return [];
    const [writes, failing] = [writesFor(server, facts), stateOf(server, facts) === 'failing'];
    return interceptors.flatMap((webhook) => judge(webhook, writes, failing, facts));
  });
}
