// standalone=true and config/standalone, on a cluster that starts with none of their CRDs.
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { beforeEach, expect, onTestFinished, test } from 'vitest';
import { parse, parseAllDocuments } from 'yaml';
import { certificateRequest, routeWebhook } from '../../../harness/requests.ts';
import { trustBundle } from '../../../harness/trust-bundles.ts';
import { eventually, Metrics, namespace, ref, ROOT, tempDir, toolOrSkip, useCluster } from '../../../harness/vitest.ts';
import { asking, ingress } from '../certificates/ingresses.ts';
import { Tenant } from '../certificates/objects.ts';
import { permissionsOf } from '../compatibility/chart.ts';
import { recordsOf } from '../compatibility/records.ts';
import { CHART, helm, kubectl } from './clients.ts';
import { missingIn, OF_STANDALONE } from './queries.ts';
import { startDeployment } from './workload.ts';

const cluster = useCluster();
const HOME = 'cainjector-system';

beforeEach(async (context) => {
  await toolOrSkip('helm', context);
  await toolOrSkip('kubectl', context);
});

/** Does the Service's part: passes what arrives at its cluster IP on to the container's port. */
async function forwardWebhook(port: number) {
  const [host, servicePort] = (await routeWebhook(cluster.api, `cainjector-webhook.${HOME}`)).split(':');
  const server = createServer((socket) => pipeline(socket, connect(port, '127.0.0.1'), socket, () => {}));
  onTestFinished(() => void server.close());
  await new Promise<void>((resolve) => server.listen(Number(servicePort), host, resolve));
}

test('every feature works under the RBAC of standalone=true, and has the metrics that are asked for', async () => {
  const { api } = cluster;
  await api.create(namespace(HOME));
  const notes = await helm(cluster, ['install', 'cainjector', CHART, `--namespace=${HOME}`, '--set=standalone=true']);
  expect(notes.match(/(?<=^ {2}off +)\S.*?(?= {2})/gm)).toEqual(['Certificates for Services']);
  for (const kind of ['certificates', 'certificaterequests', 'issuers', 'clusterissuers', 'bundles'])
    await eventually(() => kubectl(cluster, 'get', kind).then(() => true));
  const controller = await startDeployment(cluster, HOME, 'cainjector');
  await forwardWebhook(controller.ports.webhook);

  const home = new Tenant(api, HOME);
  await home.issuer('self');
  const root = await home.ca('root');
  await api.create(ingress({ namespace: HOME, name: 'web', annotations: asking({ issuer: 'root' }) }));
  await eventually(() => api.get(ref('Secret', 'web-tls', HOME)));

  const request = await eventually(() => api.create(certificateRequest(HOME, { issuerRef: { name: 'root' } })));
  await eventually(async () => (await api.get(request)).status.certificate);
  await api.create(certificateRequest(HOME, { issuerRef: { name: 'absent' } }));

  const bundle = await api.create(trustBundle([{ secret: { name: root.spec.secretName, key: 'ca.crt' } }]));
  await eventually(() => api.get(ref('ConfigMap', bundle.metadata.name, 'default')));
  await api.create(trustBundle([{ secret: { name: 'absent', key: 'ca.crt' } }]));
  await api.annotate(root, { 'cainjector/restart': 'true' });
  await eventually(async () => (await api.get(root)).metadata.annotations['cainjector/restart-state']);

  const { panels } = JSON.parse(readFileSync(join(CHART, 'files/dashboard.json'), 'utf8'));
  const { groups } = parse(readFileSync(join(ROOT, 'config/prometheus/alerts.yaml'), 'utf8'));
  const queries = [...panels.flatMap(({ targets }) => targets), ...groups[0].rules].map(({ expr }) => expr);
  const wanted = queries.filter((expr) => OF_STANDALONE.test(expr));
  await controller.program.waitForPass(async () => {
    const text = await (await fetch(`http://127.0.0.1:${controller.ports.metrics}/metrics`)).text();
    expect(text).toMatch(/^cainjector_monitor_last_run_timestamp_seconds [1-9]/m);
    expect(missingIn(new Metrics(text), wanted).join(' ')).toBe('');
  });
  await controller.expectCleanRun();
  await helm(cluster, ['uninstall', 'cainjector', `--namespace=${HOME}`]);
});

test('config/standalone has the same objects, permissions and container as the chart', async () => {
  const summary = (text: string) => {
    const objects = parseAllDocuments(text.replaceAll('$(POD_NAMESPACE)', HOME)).map((document) => document.toJS());
    const { args, ports, resources } = objects.find(({ kind }) => kind === 'Deployment').spec.template.spec
      .containers[0];
    const roles = objects.filter(({ rules, metadata }) => rules && !/:(view|edit)$/.test(metadata.name));
    return {
      container: { args, resources, ports: new Set(ports) },
      // The chart also names its own webhook configurations, which the rules for targets cover in both.
      permissions: new Set(roles.flatMap(permissionsOf).filter((line) => !line.includes('/cainjector-webhook.'))),
      // kustomize splits the controller's ClusterRole by feature, and brings the Namespace.
      objects: new Set(
        objects
          .filter(({ kind, metadata }) => kind !== 'Namespace' && !/:(bundles|monitor)$/.test(metadata.name))
          .map(({ kind, metadata }) => `${kind} ${metadata.name}`),
      ),
    };
  };
  const chart = await helm(undefined, ['template', 'cainjector', CHART, `--namespace=${HOME}`], { standalone: true });
  expect(summary(await kubectl(cluster, 'kustomize', join(ROOT, 'config/standalone')))).toEqual(summary(chart));
});

test.for(recordsOf('chart'))(
  'a release of $version upgrades, and then takes standalone=true',
  async ({ version, record }) => {
    const where = (await cluster.api.create(namespace())).metadata.name;
    const release = (verb: string, chart: string, ...flags: string[]) =>
      helm(cluster, [verb, 'cainjector', chart, `--namespace=${where}`, ...flags]);
    const container = async () =>
      (await cluster.api.get(ref('Deployment', 'cainjector', where))).spec.template.spec.containers[0];

    // What --reuse-values takes from a release is its chart's values.yaml.
    const older = join(tempDir(), 'cainjector');
    cpSync(CHART, older, { recursive: true });
    writeFileSync(join(older, 'values.yaml'), JSON.stringify(record.defaults));
    await release('install', older, '--set=retain=2h');
    await release('upgrade', CHART, '--reuse-values');
    expect((await container()).args.join()).not.toContain('--enable-');

    const reusing = release('upgrade', CHART, '--reuse-values', '--set=standalone=true');
    if (version === '0.2.0') await expect(reusing).rejects.toThrow('--reset-then-reuse-values');
    else expect(await reusing).toMatch(/on +The monitor/);
    await release('upgrade', CHART, '--reset-then-reuse-values', '--set=standalone=true');
    const { args, resources } = await container();
    expect(args).toEqual(
      expect.arrayContaining(['--retain=2h', '--enable-certificate-issuer=true', '--enable-restarts=true']),
    );
    expect(resources.limits.memory).toBe('224Mi');
    await helm(cluster, ['uninstall', 'cainjector', `--namespace=${where}`]);
  },
);
