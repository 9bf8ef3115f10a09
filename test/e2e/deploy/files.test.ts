// What can be checked about the deployment files with no cluster.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeEach, describe, expect, test } from 'vitest';
import { parse, parseAllDocuments } from 'yaml';
import { ROOT, runOk, tempDir, tool, toolOrSkip } from '../../../harness/vitest.ts';
import { renderConfig } from '../../../scripts/render-config.mjs';
import { CHART, helm } from './clients.ts';

const read = (path: string) => readFileSync(join(ROOT, path), 'utf8');

async function render(values: object, release = 'cainjector') {
  const text = await helm(undefined, ['template', release, CHART, '--namespace=system'], values);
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

test('the GitHub workflow passes actionlint', async (context) => {
  await runOk(await toolOrSkip('actionlint', context), [join(ROOT, '.github/workflows/ci.yaml')]);
});
