// The program works under the arguments and the RBAC that each release's chart gave it.
import { describe, expect, onTestFinished, test } from 'vitest';
import {
  eventually,
  freePort,
  readBundle,
  ref,
  rule,
  startUrlWebhook,
  type Permissions,
} from '../../../harness/vitest.ts';
import { certificate, isReady, issuer, renew } from './certificates.ts';
import { recordsOf } from './records.ts';
import { ca, FROM_CERTIFICATE, FROM_SECRET, useScene } from './scene.ts';

const { cluster, create, webhook, service } = useScene();

/** The rules behind recorded lines such as `in shop: /secrets/ca get`. */
function permissionsFrom(lines: string[]): Permissions {
  const permissions = { rules: [], namespaceRules: {} };
  for (const line of lines) {
    const [, namespace, group, resource, name, verb] = /^(?:in (\S+)|everywhere): (.*?)\/(.*)\/(.*) (\w+)$/.exec(line)!;
    const rules = namespace ? (permissions.namespaceRules[namespace] ??= []) : permissions.rules;
    rules.push(rule(group, [resource], [verb], name === '*' ? undefined : [name]));
  }
  return permissions;
}

/** The other cases need a Pod, or differ in nothing that the program does. */
const CASES = [
  ...['defaults', 'cluster', 'namespace', 'named'],
  ...['certificates', 'certificatesInNamespace', 'namedCertificates', 'monitor', 'monitorInNamespace'],
];

/** A self-signed Certificate. In the cluster scope it has a ClusterIssuer. */
async function servingCertificate(scope = 'cluster') {
  await cluster.api.delete(ref('Secret', 'serving-tls', 'shop'));
  const { kind } = await create(issuer(scope === 'cluster' ? undefined : 'shop', 'self'));
  return create(certificate('shop', 'serving', { issuerRef: { name: 'self', kind } }));
}

describe.for(recordsOf('chart'))("under the arguments and RBAC of $version's chart", ({ record }) => {
  const cases = CASES.filter((name) => name in record.cases);

  test.for(cases)('%s: it works, and is refused nothing', async (name) => {
    const { objects, permissions, values } = record.cases[name];
    const { args } = objects['Deployment system/cainjector'].spec.template.spec.containers[0];
    const identity = await cluster.identity(permissionsFrom(permissions));
    const labels = { app: 'cainjector' };
    const targets = [await webhook({ [FROM_SECRET]: 'shop/ca' }, { name: 'from-ca', labels })];
    if (values.issuer) {
      for (const name of ['issued', 'issued-ca']) await cluster.api.delete(ref('Secret', name, 'shop'));
      await service('issued', 'issued');
      targets.push(await webhook({ [FROM_SECRET]: 'shop/issued' }, { name: 'from-issuer', labels }));
    }
    const serving = values.certificateIssuer && (await servingCertificate(values.sources?.scope));
    if (serving) targets.push(await webhook({ [FROM_CERTIFICATE]: 'shop/serving' }));
    if (values.monitor) {
      const server = await startUrlWebhook({ ca });
      onTestFinished(() => server.stop());
      await webhook({ [FROM_SECRET]: 'shop/ca' }, { name: 'verified', clientConfig: server.clientConfig });
      // Its Service has no endpoints, so the monitor looks for the Pods and what selects them.
      const selecting = {
        ...ref('Service', 'selecting', 'sandbox'),
        spec: { selector: labels, ports: [{ port: 443 }] },
      };
      const { metadata } = await create(selecting);
      const clientConfig = { service: { name: metadata.name, namespace: metadata.namespace } };
      await webhook({}, { name: 'failing', clientConfig, caBundle: ca.cert });
    }
    const listeners = ['--metrics-listen-address', '--health-probe-bind-address'];
    for (const flag of listeners) args.push(`${flag}=127.0.0.1:${await freePort()}`);
    const program = cluster.spawn(args, { env: { KUBECONFIG: identity.kubeconfig } });
    for (const target of targets) await program.waitFor(() => readBundle(cluster.api, target).then(Boolean));
    const [metrics, health] = args.slice(-2).map((flag) => `http://${flag.split('=')[1]}`);
    await program.waitFor(async () => (await fetch(`${health}/readyz`)).ok);
    if (serving) await program.waitFor(async () => isReady(await cluster.api.get(serving)));
    // A renewal also creates and deletes the Secret of the pending key. With a kind switched off it takes ten minutes.
    if (serving && !values.targets) {
      await renew(cluster.api, serving);
      await program.waitFor(async () => (await cluster.api.get(serving)).status.revision === 2);
      await program.waitFor(
        async () => !(await cluster.api.find(ref('Secret', 'serving-tls-cainjector-next', 'shop'))),
      );
    }
    if (values.monitor) {
      await program.waitForPass(async () => {
        const text = await (await fetch(`${metrics}/metrics`)).text();
        expect(text).toContain('name="verified",state="verified"} 1');
        expect(text).toContain('name="failing",code="NoEndpoints"');
        expect(text).toMatch(/^cainjector_monitor_last_run_timestamp_seconds [1-9]/m);
      });
    }
    await program.waitFor(async () => (await identity.requests()).some(({ resource }) => resource === 'events'));
    expect((await program.stop()).code).toBe(0);
    // The audit log lags a little. Watches end last.
    const requests = await eventually(async () => {
      const all = await identity.requests();
      return !all.some(({ open }) => open) && all;
    });
    expect(requests.filter(({ status }) => status === 403).map(({ verb, uri }) => `${verb} ${uri}`)).toEqual([]);
  });
});
