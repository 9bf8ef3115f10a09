// What can be checked about the deployment files with no cluster.
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeEach, describe, expect, test } from 'vitest';
import { parse, parseAllDocuments } from 'yaml';
import { ROOT, runOk, tempDir, tool, toolOrSkip } from '../../../harness/vitest.ts';
import { renderChartFiles, renderConfig } from '../../../scripts/render-config.mjs';
import { CHART, helm } from './clients.ts';

const read = (path: string) => readFileSync(join(ROOT, path), 'utf8');

async function render(values: object, release = 'cainjector', chart = CHART) {
  const text = await helm(undefined, ['template', release, chart, '--namespace=system'], values);
  return parseAllDocuments(text).map((document) => document.toJS());
}

describe('the chart', () => {
  beforeEach(async (context) => void (await toolOrSkip('helm', context)));

  test('passes helm lint', () => helm(undefined, ['lint', '--strict', CHART]));

  test("has the program's version, and so do the images in the samples", () => {
    const { version } = JSON.parse(read('package.json'));
    expect(parse(read('charts/cainjector/Chart.yaml'))).toMatchObject({ version, appVersion: version });
    const tags = read('config/samples/issuer-sidecar.yaml').match(/(?<=image: cainjector:).*/g);
    expect(new Set(tags)).toEqual(new Set([version]));
  });

  test('documents every value', () => {
    const readme = read('charts/cainjector/README.md');
    const undocumented = ([path, value]): string[] => {
      if (readme.includes(`\`${path}\``)) return [];
      const children = Array.isArray(value) || typeof value !== 'object' ? [] : Object.entries(value);
      return children.length > 0 ? children.flatMap(([key, child]) => undocumented([`${path}.${key}`, child])) : [path];
    };
    expect(Object.entries(parse(read('charts/cainjector/values.yaml'))).flatMap(undocumented)).toEqual([]);
  });

  test('has the CRDs and the policy of scripts/crds (else run scripts/render-config.mjs)', async () => {
    for (const [path, text] of await renderChartFiles()) expect(read(path), path).toBe(text);
  });

  test('is what config/ was made from (else run scripts/render-config.mjs)', async () => {
    for (const [path, text] of await renderConfig(await tool('helm'))) expect(read(path), path).toBe(text);
  });

  test('by default grants no access to ConfigMaps or Services, and no write to Secrets', async () => {
    const rules = (await render({})).flatMap((object) => object.rules ?? []);
    const core = rules.filter(({ apiGroups }) => apiGroups.includes(''));
    expect(core.map(({ resources, verbs }) => `${resources}: ${verbs}`)).toEqual([
      'secrets: get,list,watch',
      'events: get,create,patch',
    ]);
  });

  test("renders alike when --reuse-values brings an older release's values, which lack the newer features", async () => {
    const chart = join(tempDir(), 'cainjector');
    cpSync(CHART, chart, { recursive: true });
    const older = {
      ...parse(read('charts/cainjector/values.yaml')),
      certificateIssuer: undefined,
      bundles: undefined,
      monitor: undefined,
      restarts: undefined,
    };
    writeFileSync(join(chart, 'values.yaml'), JSON.stringify(older));
    const on = (...keys: string[]) => Object.fromEntries(keys.map((key) => [key, { enabled: true }]));
    for (const features of [[], ['certificateIssuer', 'bundles', 'monitor']]) {
      const values = on('networkPolicy', 'prometheusRule', ...features);
      expect(await render(values, 'cainjector', chart)).toEqual(await render(values));
    }
  });

  const ALL = ['certificate-issuer', 'certificate-requests', 'ingress-certificates', 'bundles', 'monitor', 'restarts'];
  const containerOf = async (values: object) =>
    (await render(values)).find(({ kind }) => kind === 'Deployment').spec.template.spec.containers[0];

  test.for([
    [{}, []],
    [{ bundles: { enabled: null } }, []],
    [{ bundles: { enabled: false } }, ['bundles']],
    [{ certificateIssuer: { ingresses: false } }, ['ingress-certificates']],
    [{ certificateRequests: { enabled: false }, restarts: { enabled: false } }, ['certificate-requests', 'restarts']],
    [{ monitor: { enabled: false } }, ['monitor', 'restarts']],
    [{ certificateIssuer: { enabled: false } }, ALL.slice(0, 3)],
    [{ sources: { scope: 'namespace' } }, ['bundles']],
    [{ sources: { scope: 'named', named: { secrets: ['a'], certificates: ['a'] } } }, ALL.slice(1, 4)],
  ] as [object, string[]][])('standalone with %j leaves off %j', async ([values, off]) => {
    const { args } = await containerOf({ standalone: true, ...values });
    expect(ALL.filter((feature) => !args.includes(`--enable-${feature}=true`))).toEqual(off);
  });

  test.for([
    [{}, '96Mi', '192Mi'],
    [{ certificateIssuer: { enabled: true }, monitor: { enabled: true } }, '96Mi', '192Mi'],
    [{ standalone: true }, '112Mi', '224Mi'],
    [{ standalone: true, resources: { limits: { memory: '1Gi' } } }, '112Mi', '1Gi'],
    [{ standalone: true, resources: { limits: { memory: '100Mi' } } }, '100Mi', '100Mi'],
    [{ standalone: true, resources: { requests: { memory: '0.5Gi' } } }, '0.5Gi', '1024Mi'],
    [{ resources: { requests: { memory: '300M' } } }, '300M', '572Mi'],
    [{ resources: { requests: { memory: 314572800 } } }, 314572800, '600Mi'],
    [{ resources: { requests: { memory: '64Mi' } } }, '64Mi', '192Mi'],
    [{ standalone: true, resources: { limits: null } }, '112Mi', undefined],
    [{ resources: null }, undefined, undefined],
  ] as const)('with %j requests %s of memory, and is limited to %s', async ([values, request, limit]) => {
    const { requests, limits } = (await containerOf(values)).resources;
    expect([requests?.memory, limits?.memory]).toEqual([request, limit]);
  });

  test('links every alert to its own part of the runbook', async () => {
    const prometheusRule = { enabled: true, runbookUrl: 'https://wiki.example.com/alerts' };
    const objects = await render({ standalone: true, issuer: { enabled: true }, prometheusRule });
    const { rules } = objects.find(({ kind }) => kind === 'PrometheusRule').spec.groups[0];
    expect(rules.map(({ annotations }) => annotations.runbook_url)).toEqual(
      rules.map(({ alert }) => `${prometheusRule.runbookUrl}#${alert.toLowerCase()}`),
    );
  });

  test('opens the NetworkPolicy to Pods and URLs only for the monitor', async () => {
    const egress = async (monitor: object) => {
      const objects = await render({ monitor, networkPolicy: { enabled: true } });
      return objects.find(({ kind }) => kind === 'NetworkPolicy').spec.egress;
    };
    const base = await egress({});
    expect(base.flatMap(({ ports }) => ports).filter(({ port }) => !port)).toEqual([]);
    expect(await egress({ enabled: true })).toEqual([...base, { ports: [{ protocol: 'TCP' }] }]);
    expect(await egress({ enabled: true, egress: [] })).toEqual(base);
  });

  test('gives the monitor no Secret and no write beyond its scope', async () => {
    const rules = async (enabled: boolean) => {
      const objects = await render({ monitor: { enabled }, sources: { scope: 'namespace' } });
      return objects.flatMap((object) => object.rules ?? []).map(({ resources, verbs }) => `${resources}: ${verbs}`);
    };
    const before = await rules(false);
    const added = (await rules(true)).filter((rule) => !before.includes(rule));
    expect(added.join()).toContain('pods');
    expect(added.join()).not.toMatch(/secrets|create|update|patch|delete/);
  });

  test.for([
    ['namespace', { scope: 'namespace', namespace: 'shop' }],
    ['named', { scope: 'named', named: { secrets: ['shop/tls'] } }],
  ] as const)('lets restarts touch no workload outside the %s scope', async ([, sources]) => {
    const grants = async (enabled: boolean) =>
      (await render({ monitor: { enabled: true }, restarts: { enabled }, sources })).flatMap(
        ({ metadata, rules = [] }) =>
          rules
            .filter(({ apiGroups }) => apiGroups.includes('apps'))
            .map(({ verbs }) => `${metadata.namespace}: ${verbs}`),
      );
    expect(await grants(false)).toEqual([]);
    expect(await grants(true)).toEqual(['shop: get,list,patch']);
  });

  test("waits for three of the monitor's own intervals before it calls it stopped", async () => {
    const objects = await render({ monitor: { enabled: true, interval: '1h30m' }, prometheusRule: { enabled: true } });
    const { rules } = objects.find(({ kind }) => kind === 'PrometheusRule').spec.groups[0];
    expect(rules.find(({ alert }) => alert === 'CainjectorMonitorStopped').expr).toMatch(/< 16200$/);
  });

  test('leaves out what Kubernetes 1.29 does not have: the admission policy and selectable fields', async () => {
    const text = (...flags: string[]) =>
      helm(undefined, ['template', CHART, ...flags], { certificateIssuer: { enabled: true } });
    expect(await text('--kube-version=1.29.4-eks-1')).not.toMatch(/ValidatingAdmissionPolicy|selectableFields/);
    expect(await text('--kube-version=1.30.0-gke.1')).toContain('selectableFields');
  });

  test('has a PodDisruptionBudget only with several replicas', async () => {
    const kinds = async (replicaCount: number) => (await render({ replicaCount })).map(({ kind }) => kind);
    expect(await kinds(1)).not.toContain('PodDisruptionBudget');
    expect(await kinds(2)).toContain('PodDisruptionBudget');
  });

  test('keeps names that look like numbers or booleans as text', async () => {
    const objects = await render(
      { fullnameOverride: 'true', sources: { scope: 'named', named: { secrets: ['1/2'] } } },
      '123',
    );
    const role = objects.find(({ kind, metadata }) => kind === 'Role' && metadata.namespace === '1');
    expect(role.rules[0].resourceNames).toEqual(['2']);
    const { metadata } = objects.find(({ kind }) => kind === 'Deployment');
    expect(metadata).toMatchObject({ name: 'true', labels: { 'app.kubernetes.io/instance': '123' } });
  });

  const named = (lists: object) => ({ sources: { scope: 'named', named: lists } });
  test.for([
    ['a misspelt key', { replicas: 2 }, 'replicas'],
    ['an unknown scope', { sources: { scope: 'secret' } }, 'scope'],
    ['a duration in words', { retain: '1 day' }, 'retain'],
    ['the named scope with no names', named({}), 'at least one entry'],
    ['a name with two slashes', named({ secrets: ['a/b/c'] }), 'is not NAME or NAMESPACE/NAME'],
    ['a Certificate without its Secret', named({ certificates: ['a'] }), 'List that Secret'],
    ['names that would not limit anything', { sources: { named: { secrets: ['a'] } } }, 'Set sources.scope=named'],
    ['a namespace that would not limit anything', { sources: { namespace: 'a' } }, 'Set sources.scope=namespace'],
    [
      'the issuer with no Secret to write',
      { ...named({ secrets: ['a'] }), issuer: { enabled: true } },
      'in issuer.secrets',
    ],
    ['issuer Secrets that would not limit anything', { issuer: { enabled: true, secrets: ['a'] } }, 'scope=named'],
    [
      'the Certificate issuer with no Certificate to issue',
      { ...named({ secrets: ['a'] }), certificateIssuer: { enabled: true } },
      'in sources.named.certificates',
    ],
    ['restarts with no monitor', { restarts: { enabled: true } }, 'monitor.enabled'],
    ['a monitor with no pause', { monitor: { interval: '0s' } }, 'interval'],
    ['replicas with no election', { replicaCount: 2, leaderElection: { enabled: false } }, 'leaderElection.enabled'],
    ['two certificates for metrics', { metrics: { tls: { secretName: 'a', dynamic: { enabled: true } } } }, 'not both'],
    ['scraping with no metrics', { metrics: { enabled: false }, serviceMonitor: { enabled: true } }, 'metrics.enabled'],
  ] as const)('refuses %s', async ([, values, message]) => {
    await expect(render(values)).rejects.toThrow(message);
  });
});

test('the alerts fire when they should, and only then', async (context) => {
  const tests = join(import.meta.dirname, 'alerts.promtool.yaml');
  await runOk(await toolOrSkip('promtool', context), ['test', 'rules', tests]);
  const alerts = parse(read('config/prometheus/alerts.yaml')).groups[0].rules.map(({ alert }) => alert);
  expect(new Set(read('test/e2e/deploy/alerts.promtool.yaml').match(/(?<=alertname: )\w+/g))).toEqual(new Set(alerts));
});

test("the dashboard's queries are valid PromQL", async (context) => {
  const { panels } = JSON.parse(read('charts/cainjector/files/dashboard.json'));
  const rules = panels
    .flatMap(({ targets }) => targets)
    .map(({ expr }, index) => ({ record: `query_${index}`, expr: expr.replaceAll('$__rate_interval', '5m') }));
  const file = join(tempDir(), 'rules.json');
  writeFileSync(file, JSON.stringify({ groups: [{ name: 'dashboard', rules }] }));
  const output = await runOk(await toolOrSkip('promtool', context), ['check', 'rules', file]);
  expect(output).toContain(`${rules.length} rules found`);
});
