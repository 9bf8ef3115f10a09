// Writes releases/VERSION/ from the program and the chart of this checkout. Run it once for each release:
//   node --import tsx test/e2e/compatibility/record.ts
// The keys in the records are made for them and protect nothing. The certificates last for centuries. A Service's own
// would not, so its Secrets are recorded from `cainjector issue` and `rotate secret/`, and given the Service as owner.
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { parse } from 'yaml';
import { installCertificateCrds } from '../../../harness/certificate-crds.ts';
import {
  build,
  caSecret,
  eventually,
  fromSecret,
  makeCa,
  namespace,
  Program,
  ref,
  ROOT,
  startControlPlane,
  tempDir,
  validatingWebhook,
  withCa,
} from '../../../harness/index.ts';
import { defaultValues, readCrds, render, withoutDetails } from './chart.ts';
import { readFlags } from './flags.ts';
import { startReporting } from './metrics.ts';
import { recordRenewals } from './record-renewals.ts';
import { RELEASES } from './records.ts';
import { annotatedService, ISSUE_ARGS, readPair, readTree, writePair, writeTree } from './stored.ts';

const { version } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
const destination = join(RELEASES, version);
if (existsSync(destination)) throw new Error(`${version} is already recorded. Raise the version in package.json.`);

await build();
const cluster = await startControlPlane();
const { api } = cluster;

async function cainjector(...args: string[]) {
  const { code, output } = await new Program(args, { env: { KUBECONFIG: cluster.admin.kubeconfig } }).exited;
  if (code !== 0) throw new Error(`cainjector ${args.join(' ')}\n${output}`);
}

async function chart() {
  const cases = {};
  const valueSets = parse(readFileSync(join(import.meta.dirname, 'chart-values.yaml'), 'utf8'));
  for (const [name, values] of Object.entries<object>(valueSets)) {
    const { objects, ...permissions } = await render(values);
    cases[name] = { values, ...permissions, objects: withoutDetails(objects, values) };
  }
  return { defaults: defaultValues(), cases };
}

async function metrics() {
  const args = ['--leader-elect', '--enable-issuer', '--enable-certificate-issuer', '--enable-monitor'];
  args.push('--monitor-interval=1s');
  const { scrape, stop } = await startReporting(cluster, args);
  // A metric with labels has no series until something is counted.
  const complete = async () => {
    const { types, series } = await scrape();
    const empty = Object.keys(types).filter((name) => !series[name] && !series[`${name}_count`]);
    if (empty.length > 0) throw new Error(`${empty} have no series`);
    return !/Pending/.test(JSON.stringify(series)) && { args, types, series };
  };
  // What a start reports for a moment is no promise.
  let previous: unknown;
  const steady = async () => {
    const [before, now] = [previous, (previous = await complete())];
    return isDeepStrictEqual(before, now) && now;
  };
  return eventually(steady, { interval: 3000 }).finally(stop);
}

/** Takes a store through a rotation, and keeps what it holds at each stage. */
async function stages<T>(
  store: string,
  read: () => T | Promise<T>,
  restore: (stage: T) => unknown,
  loseCa: () => unknown,
) {
  const issue = async (...args: string[]) => (await cainjector('issue', store, ...ISSUE_ARGS, ...args), read());
  const settled = await issue();
  const waiting = await issue('--rotate-ca', '--overlap=30000d');
  await restore(settled);
  await loseCa();
  const caLost = await issue('--overlap=30000d');
  await restore(settled);
  const due = await issue('--rotate-ca', '--overlap=10s');
  await new Promise((resolve) => setTimeout(resolve, 11_000));
  return { settled, waiting, caLost, due, rotated: await issue() };
}

async function retired() {
  const [old, current] = await Promise.all([1, 2].map(() => makeCa({ notAfter: 100_000 * 86_400 })));
  const source = await api.create(caSecret(old.cert, { name: 'retained', namespace: 'shop' }));
  const annotations = { ...fromSecret(source), 'cainjector/retain': '90000d' };
  const target = await api.create(validatingWebhook({ annotations }));
  await cainjector('--once', '--only-sources=shop/retained');
  await api.apply(withCa(source, current.cert));
  await cainjector('--once', '--only-sources=shop/retained');
  const { metadata, webhooks } = await api.get(target);
  const bundle = Buffer.from(webhooks[0].clientConfig.caBundle, 'base64').toString();
  return { source: current.cert, bundle, annotation: metadata.annotations['cainjector/retired'] };
}

async function stored() {
  await api.create(namespace('shop'));
  const [directory, copy] = [tempDir(), tempDir()];
  const secrets = await stages(
    '--secret=shop/webhook-tls',
    () => readPair(api, 'shop'),
    (pair) => writePair(api, 'shop', pair),
    () => api.delete(ref('Secret', 'webhook-tls-ca', 'shop')),
  );
  await cainjector('issue', '--secret=shop/webhook-tls', `--dir=${copy}`, ...ISSUE_ARGS);
  const directories = await stages(
    `--dir=${directory}`,
    () => readTree(directory),
    (tree) => (rmSync(directory, { recursive: true }), writeTree(directory, tree)),
    () => rmSync(join(directory, '.ca'), { recursive: true }),
  );
  // A Service's certificate lasts a year, so only the metadata of its Secrets is kept.
  await api.create(namespace('services'));
  await api.create(annotatedService('services'));
  await cainjector('--once', '--enable-issuer', '--namespace=services');
  const { leaf, ca } = await readPair(api, 'services');
  const service = { leaf: { ...leaf, files: undefined }, ca: { ...ca, files: undefined } };
  return { secrets, service, directories, copy: readTree(copy), retired: await retired() };
}

try {
  await installCertificateCrds(api);
  const records = {
    flags: await readFlags(),
    chart: await chart(),
    crds: readCrds(),
    metrics: await metrics(),
    stored: await stored(),
    renewals: await recordRenewals(cluster, version),
  };
  mkdirSync(destination, { recursive: true });
  for (const [name, record] of Object.entries(records)) {
    writeFileSync(join(destination, `${name}.json`), `${JSON.stringify(record, null, 2)}\n`);
  }
  console.log(`Recorded ${destination}. Run "npm run format".`);
} finally {
  await cluster.stop();
}
