// One Bundle of public roots, copied to every namespace: by us, by a bare client, and by trust-manager.
import { text } from 'node:stream/consumers';
import {
  configMap,
  eventually,
  installCrd,
  isWrite,
  namespace,
  objectPath,
  ref,
  type Api,
  type KubeObject,
} from '../../harness/index.ts';
import { bundleCrd, trustBundle } from '../../harness/trust-bundles.ts';
import type { Options } from '../options.ts';
import { inParallel, inTurn, range } from '../parallel.ts';
import { progress } from '../progress.ts';
import { publicBundle } from '../public-bundle.ts';
import { MIB, type Row, type Section } from '../rows.ts';
import { above } from '../statistics.ts';
import { EVERYTHING, peakRssOf, withTestbed, type Testbed } from '../testbed.ts';
import { TRUST, withTrustManager } from '../trust-manager.ts';

const ROOTS = 130;
const ON = ['--enable-bundles', `--trust-namespace=${TRUST}`];
const metadataOf = (kind: string) => ({ accept: `application/json;as=${kind};g=meta.k8s.io;v=v1` });

interface Setting {
  pem: string;
  namespaces: number;
}

export async function publicRoots(): Promise<string> {
  return (await publicBundle()).split(/(?=-----BEGIN)/, ROOTS).join('');
}

export const addRoots = (api: Api, pem: string): Promise<KubeObject> =>
  api.create(configMap({ 'ca.crt': pem }, { name: 'roots', namespace: TRUST }));

/** Gives `use` a fresh control plane with so many namespaces, and their names. */
function withNamespaces<T>({ pem, namespaces }: Setting, use: (testbed: Testbed, names: string[]) => Promise<T>) {
  const prepare = async (testbed: Testbed): Promise<T> => {
    const { api } = testbed.cluster;
    const builtIn = (await api.list('Namespace')).map(({ metadata }) => metadata.name);
    const added = range(Math.max(0, namespaces - builtIn.length)).map((index) => `tenant-${index}`);
    await inParallel(added, (name) => api.create(namespace(name)));
    await addRoots(api, pem);
    await testbed.serverIdle();
    return use(testbed, [...builtIn, ...added]);
  };
  return withTestbed(prepare, { permissions: EVERYTHING, installCrds: (api) => installCrd(api, bundleCrd()) });
}

/** Milliseconds from a Bundle's creation until it is Synced. The copies are looked at afterwards. */
export async function timeToSynced(api: Api, names: string[]): Promise<number> {
  const bundle = trustBundle([{ configMap: { name: 'roots', key: 'ca.crt' } }]);
  const from = performance.now();
  await api.create(bundle);
  const isSynced = async () => (await api.get(bundle)).status?.conditions?.[0]?.status === 'True';
  await eventually(isSynced, { what: 'the Bundle to be synced', interval: 50, timeout: 1_800_000 });
  const time = performance.now() - from;

  const query = { labelSelector: 'trust.cert-manager.io/bundle', resourceVersion: 0 };
  const listed = () =>
    api.request('GET', '/api/v1/configmaps', { query, headers: metadataOf('PartialObjectMetadataList') });
  await eventually(async () => (await listed()).items.length === names.length, { what: 'a copy in each namespace' });
  const { data } = await api.get(ref('ConfigMap', bundle.metadata.name, names.at(-1)));
  if (data['ca.crt'].match(/BEGIN CERTIFICATE/g).length !== ROOTS) throw new Error('A copy lacks some of the roots.');
  return time;
}

function ourCost({ ours }: Options, setting: Setting) {
  progress(`trust-bundle: ${setting.namespaces} namespaces`);
  return withNamespaces(setting, async (testbed, names) => {
    const { api, audit, controller } = testbed.cluster;
    const alone = await testbed.run(ours, {}, async (injector) => {
      await injector.timeToReady();
      await testbed.quiet();
      return injector.peakRss();
    });
    const cost = await testbed.run(ours, { args: ON }, async (injector) => {
      await injector.timeToReady();
      await testbed.quiet();
      return { time: await timeToSynced(api, names), memory: injector.peakRss() };
    });
    const mark = audit.mark();
    await testbed.run(ours, { args: ON }, async (injector) => {
      const current = new RegExp(`^cainjector_trust_bundle_copies.*state="current"} ${names.length}$`, 'm');
      const hasSeenAll = async () => current.test(await (await fetch(`${injector.url}/metrics`)).text());
      await injector.waitFor(hasSeenAll, { what: 'every copy to be seen', timeout: 120_000 });
      await testbed.quiet();
    });
    return { ...cost, alone, rewrites: (await controller.requests(mark)).filter(isWrite).length };
  });
}

/** The same ConfigMaps from a client that does nothing else, 16 at a time. */
function bareTime(setting: Setting, how: 'apply' | 'create'): Promise<number> {
  progress(`trust-bundle: bare ${how}`);
  return withNamespaces(setting, async ({ cluster: { api } }, names) => {
    const headers = metadataOf('PartialObjectMetadata');
    const write = (body: KubeObject) =>
      how === 'create'
        ? api.send('POST', `/api/v1/namespaces/${body.metadata.namespace}/configmaps`, { body, headers })
        : api.send('PATCH', objectPath(body), {
            body,
            headers: { ...headers, 'content-type': 'application/apply-patch+yaml' },
            query: { fieldManager: 'bare', fieldValidation: 'Ignore' },
          });
    const from = performance.now();
    await inParallel(names, async (namespace) =>
      text(await write(configMap({ 'ca.crt': setting.pem }, { name: 'bare', namespace }))),
    );
    return performance.now() - from;
  });
}

function theirCost(executable: string, setting: Setting) {
  progress('trust-bundle: trust-manager');
  return withNamespaces(setting, (testbed, names) =>
    withTrustManager(executable, testbed, async (pid) => ({
      time: await timeToSynced(testbed.cluster.api, names),
      memory: peakRssOf(pid),
    })),
  );
}

export async function trustBundleCopies(options: Options): Promise<Section> {
  const { rounds, sized, trustManager } = options;
  const pem = await publicRoots();
  const [few, many] = [500, 5000].map((count) => ({ pem, namespaces: sized(count) }));
  const ours = await inTurn(rounds, () => ourCost(options, few));
  const applies = await inTurn(rounds, () => bareTime(few, 'apply'));
  const creates = await inTurn(rounds, () => bareTime(few, 'create'));
  const theirs = trustManager ? [await theirCost(trustManager, few)] : [];
  const large = await ourCost(options, many);

  const of = (key: keyof typeof large) => ours.map((each) => each[key]);
  const [small, big] = [few, many].map(({ namespaces }) => `${namespaces.toLocaleString('en')} namespaces`);
  const time = { measure: `time, ${small}`, unit: 'ms' as const, ours: of('time') };
  const addedMib = ((many.namespaces - few.namespaces) * pem.length) / MIB;
  const rows: Row[] = [
    ...theirs.map((cost): Row => ({
      ...time,
      against: { label: 'trust-manager', samples: [cost.time] },
      atMost: '1/5',
    })),
    { ...time, against: { label: 'bare applies', samples: applies }, atMost: '1.5' },
    { ...time, against: { label: 'bare creates', samples: creates }, atMost: '1.5' },
    {
      measure: `peak RSS, ${small}`,
      unit: 'MiB',
      ours: of('memory'),
      against: theirs[0] && { label: 'trust-manager', samples: [theirs[0].memory] },
    },
    { measure: 'of that, above the injector alone', unit: 'MiB', ours: above(of('memory'), of('alone')), limit: 15 },
    {
      measure: `time, ${big}`,
      unit: 'ms',
      ours: [large.time],
      against: { label: small, samples: of('time') },
      atMost: '10',
    },
    {
      measure: `peak RSS, ${big}, above ${small}`,
      unit: 'MiB',
      ours: above([large.memory], of('memory')),
      limit: Math.round(addedMib / 50),
    },
    { measure: 'writes after a restart', unit: '', ours: [...of('rewrites'), large.rewrites], limit: 0 },
  ];
  const notes = [
    `${ROOTS} public roots, ${Math.round(pem.length / 1024)} KiB a copy. The time runs from the Bundle's creation to \`Synced\`. ` +
      'The bare client writes the same ConfigMaps, 16 at a time, by server-side apply as we do, or by plain creates. ' +
      `The limit on memory at ${big} is 2% of the added copies' bytes. That size and trust-manager get one round.`,
  ];
  return { title: 'A Bundle in every namespace', rows, notes };
}
