// Whether one namespace at every limit can exhaust the controller, or delay the others.
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { parse } from 'yaml';
import { installCertificateCrds } from '../../harness/certificate-crds.ts';
import { caSecret, configMap, fromSecret, isWrite, makeCa, ROOT, waitForBundle, withCa } from '../../harness/index.ts';
import type { Options } from '../options.ts';
import { inTurn } from '../parallel.ts';
import { progress } from '../progress.ts';
import type { Row, Section } from '../rows.ts';
import { Tenant } from '../tenant.ts';
import { EVERYTHING, withTestbed, type Injector, type Testbed } from '../testbed.ts';
import { setCa } from '../workload.ts';
import { addTargets } from './side-by-side.ts';

const FLAGS = ['--enable-configmaps-injectable', '--enable-issuer', '--enable-certificate-issuer'];
const SECONDS = 30;

function chartLimit(): number {
  const deployment = parse(readFileSync(`${ROOT}config/default/deployment.yaml`, 'utf8'));
  const [{ resources }] = deployment.spec.template.spec.containers;
  return Number(/^(\d+)Mi$/.exec(resources.limits.memory)![1]);
}

/** Does something again and again until the deadline, and returns the most milliseconds that it reported. */
async function slowest(deadline: number, pause: number, act: (count: number) => Promise<number>): Promise<number> {
  let most = 0;
  for (let count = 0; count === 0 || performance.now() < deadline; count++) {
    most = Math.max(most, await act(count));
    await sleep(pause);
  }
  return most;
}

async function timed(act: () => Promise<unknown>): Promise<number> {
  const from = performance.now();
  await act();
  return performance.now() - from;
}

async function underPressure(testbed: Testbed, tenant: Tenant, injector: Injector) {
  const { api, audit, controller } = testbed.cluster;
  // A ConfigMap shares its queue with the tenant's.
  const source = await api.create(caSecret((await makeCa()).cert));
  const neighbour = await api.create(
    configMap({}, { annotations: { ...fromSecret(source), 'cainjector/rotation': 'replace' } }),
  );
  const changeWebhook = async (count: number): Promise<number> => {
    const { object, source } = testbed.workload.targets[count % testbed.workload.targets.length];
    const { cert } = await makeCa();
    return testbed.time(() => setCa(api, source, cert), [[object, cert]]);
  };
  const changeConfigMap = async (): Promise<number> => {
    const ca = await makeCa();
    return timed(() =>
      api.apply(withCa(source, ca.cert)).then(() => waitForBundle(api, neighbour, [ca], { timeout: 180_000 })),
    );
  };
  const askHealth = (): Promise<number> =>
    timed(async () => {
      const response = await fetch(`${injector.url}/healthz`);
      if (!response.ok) throw new Error(`/healthz answered ${response.status}: ${await response.text()}`);
    });

  const mark = audit.mark();
  await injector.waitFor(askHealth, { what: 'the listener' });
  // The start, which reads all that the tenant has, counts for /healthz and for memory.
  let ready = false;
  const starting = injector
    .timeToReady()
    .then(() => testbed.timeToInjected(injector))
    .finally(() => (ready = true));
  starting.catch(() => {});
  let healthAtStart = 0;
  for (; !ready; await sleep(100)) healthAtStart = Math.max(healthAtStart, await askHealth());
  const start = await starting;

  const deadline = performance.now() + SECONDS * 1000;
  const [health, webhook, other] = await Promise.all([
    slowest(deadline, 100, askHealth),
    slowest(deadline, 1000, changeWebhook),
    slowest(deadline, 1000, changeConfigMap),
    slowest(deadline, 2000, () => timed(() => tenant.change())),
  ]);
  await fetch(`${injector.url}/metrics`).then((response) => response.text());
  const writes = (await controller.requests(mark)).filter(
    (each) => isWrite(each) && each.namespace === 'tenant',
  ).length;
  if (writes === 0) throw new Error('Nothing was written for the tenant, so it put no load on the controller.');
  return { memory: injector.peakRss(), start, health: Math.max(health, healthAtStart), webhook, other, writes };
}

export function limits(options: Options): Promise<Section> {
  progress('limits');
  const measure = async (testbed: Testbed): Promise<Section> => {
    await addTargets(testbed, options);
    const tenant = new Tenant(testbed.cluster.api);
    await tenant.moveIn(options);
    const rounds = await inTurn(options.rounds, async () => {
      progress('limits: under pressure');
      await testbed.reset();
      return testbed.run(options.ours, { args: FLAGS }, (injector) => underPressure(testbed, tenant, injector));
    });
    const of = (key: keyof (typeof rounds)[0]): number[] => rounds.map((round) => round[key]);
    const rows: Row[] = [
      { measure: 'peak RSS', unit: 'MiB', ours: of('memory'), limit: chartLimit() },
      { measure: 'slowest `/healthz`', unit: 'ms', ours: of('health'), limit: 1000 },
      { measure: "slowest change to another's webhook", unit: 'ms', ours: of('webhook'), limit: 2000 },
      { measure: "slowest change to another's ConfigMap", unit: 'ms', ours: of('other'), limit: 2000 },
      { measure: "start to all the others' injected", unit: 'ms', ours: of('start') },
      { measure: 'writes for that namespace', unit: '', ours: of('writes') },
    ];
    const notes = [`The small cluster, and one namespace with ${tenant.parts.join('; ')}.`];
    return { title: 'One namespace at every limit', rows, notes };
  };
  return withTestbed(measure, { permissions: EVERYTHING, installCrds: installCertificateCrds });
}
