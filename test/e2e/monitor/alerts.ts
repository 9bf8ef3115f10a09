// The shipped alerting rules, run by promtool on a real scrape.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Metrics, Process, ROOT, tempDir } from '../../../harness/vitest.ts';

/** The critical alerts, as `ALERT NAME`, that fire once a leader's scrape has stayed the same for two minutes. */
export async function criticalAlerts(promtool: string, { samples }: Metrics): Promise<string[]> {
  const input_series = samples.map(({ name, labels: { namespace = '', ...own }, value }) => {
    const labels = { ...own, exported_namespace: namespace, job: 'cainjector', namespace: 'cainjector-system' };
    const pairs = Object.entries(labels).map(([key, text]) => `${key}=${JSON.stringify(text)}`);
    return { series: `${name}{${pairs.join()}}`, values: `${value.toFixed(3)}+0x3` };
  });
  // promtool has no command that lists alerts, but names each one that a test did not expect.
  const expr = 'max by (alertname, name) (ALERTS{alertstate="firing", severity="critical"})';
  const tests = [{ interval: '1m', input_series, promql_expr_test: [{ expr, eval_time: '2m', exp_samples: [] }] }];
  const file = join(tempDir(), 'test.json');
  writeFileSync(file, JSON.stringify({ rule_files: [join(ROOT, 'config/prometheus/alerts.yaml')], tests }));
  const { code, stdout, stderr } = await new Process(promtool, ['test', 'rules', file]).exited;
  const firing = [...(stdout + stderr).matchAll(/alertname="(\w+)"(?:, name="([^"]*)")?/g)];
  if (code !== 0 && firing.length === 0) throw new Error(`promtool failed: ${stdout}${stderr}`);
  return firing.map(([, alert, name]) => `${alert} ${name}`).sort();
}
