import { CRDS } from '../../injector/targets/kinds.ts';
import { keyOf } from '../../kube/names.ts';
import { someOf } from '../../pki/verify/verify.ts';
import type { Facts, ServerFacts } from '../facts.ts';
import { type Finding, finding } from '../finding.ts';
import { isHeadless, lacksPort } from '../route.ts';

/** Deleting a CRD deletes its objects, so that is never the advice. */
function ifOperatorIsGone({ subject: { kind, name, versions }, is }: Facts): string {
  if (is === 'manifests') return '.';
  if (kind !== CRDS) return '; if its operator is gone, delete this object too.';
  const patch = `kubectl patch crd ${name} --type=merge -p '{"spec":{"conversion":{"strategy":"None","webhook":null}}}'`;
  return versions === 1
    ? `. With one version it needs no conversion, so if its operator is gone, set strategy: None: ${patch}`
    : '. If its operator is gone, install it again: strategy: None is safe only if all versions have the same schema.';
}

/** Whether the API server finds an address to call through the Service. */
export function serviceRoute({ server, route }: ServerFacts, facts: Facts): Finding[] {
  const { service } = route;
  if (!server.service || !service) return [];
  const what = `Service ${keyOf(server.service)}`;
  if (service === 'missing') {
    const message = `${what} does not exist. Create it or correct the name${ifOperatorIsGone(facts)}`;
    return [finding('error', 'ServiceMissing', message)];
  }
  if (service.externalName) {
    const message =
      `${what} is an ExternalName, which an API server with --enable-aggregator-routing cannot call, as on many ` +
      'managed clusters. Where that flag is set, use a Service with endpoints, or for a webhook clientConfig.url.';
    return [finding('warning', 'Unreachable', message)];
  }
  if (lacksPort(route)) {
    const has = someOf(service.ports.map((each) => `${each.port}/${each.protocol}`)) || 'none';
    const fix = "Name the Service's port, not its targetPort, in service.port (443 when left out), or add the port.";
    return [finding('error', 'PortMissing', `${what} has no TCP port ${server.port} (it has ${has}). ${fix}`)];
  }
  if (service.nodeLocal && !isHeadless(route)) {
    const message =
      `${what} has internalTrafficPolicy: Local, so kube-proxy sends the API server's calls only to Pods on its own ` +
      'node. Whether one runs there was not checked. Set it to Cluster.';
    return [finding('info', 'NotChecked', message)];
  }
  const headless = `${what} is headless, so the API server reaches it only with --enable-aggregator-routing. Give it a cluster IP.`;
  return isHeadless(route) ? [finding('warning', 'Unreachable', headless)] : [];
}
