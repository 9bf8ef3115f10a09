import { expect, test } from 'vitest';
import {
  caSecret,
  certificate,
  certificateCrd,
  certificateSecret,
  configMap,
  eventsOf,
  fromCertificate,
  fromSecret,
  INJECT_APISERVER_CA,
  installCrd,
  makeCa,
  nameOf,
  namespace,
  READ,
  readBundle,
  rule,
  TARGET_RULES,
  useCluster,
  validatingWebhook,
  waitForBundle,
  waitForEvent,
} from '../../../harness/vitest.ts';
import { from, problemOf, WIDE_PERMISSIONS } from './scene.ts';

const cluster = useCluster({ permissions: WIDE_PERMISSIONS });
const [a, b] = await Promise.all([makeCa(), makeCa()]);
const create = (object) => cluster.api.create(object);
const webhook = (annotations, labels?) => create(validatingWebhook({ annotations, labels }));
const holds = (target, ...certificates) => waitForBundle(cluster.api, target, certificates);
const newNamespace = async () => (await create(namespace())).metadata.name;

async function expectLeftAlone(controller, target) {
  expect(await readBundle(cluster.api, target)).toBe('');
  expect(await eventsOf(cluster.api, target)).toEqual([]);
  expect((await controller.probe('/metrics')).body).not.toContain(target.metadata.name);
  expect(controller.output).not.toContain(target.metadata.name);
}

test.each([
  ['--namespace', (ours) => ours.metadata.namespace],
  ['--ignore-namespaces', (_, theirs) => `kube-public,${theirs.metadata.namespace}`],
  ['--only-sources', (ours) => nameOf(ours)],
])(
  '%s leaves a target whose sources lie outside to another injector, and asks for nothing there',
  async (flag, value) => {
    const ours = await create(caSecret(a.cert, { namespace: await newNamespace() }));
    const theirs = await create(caSecret(b.cert, { namespace: await newNamespace() }));
    const foreign = await webhook(fromSecret(theirs));
    const foreignMap = await create(
      configMap({}, { namespace: theirs.metadata.namespace, annotations: fromSecret(theirs) }),
    );
    const ownMap = await create(configMap({}, { namespace: ours.metadata.namespace, annotations: fromSecret(ours) }));
    const mixed = await webhook(from(`secret:${nameOf(theirs)}, secret:${nameOf(ours)}`));
    const since = cluster.audit.mark();
    const controller = await cluster.startController([
      `${flag}=${value(ours, theirs)}`,
      '--enable-configmaps-injectable',
    ]);

    await Promise.all([holds(mixed, a), holds(ownMap, a)]);
    expect(await problemOf(cluster.api, controller, mixed, 'SourceNotAllowed')).toContain(flag);
    await expectLeftAlone(controller, foreign);
    await expectLeftAlone(controller, foreignMap);
    const asked = (await cluster.controller.requests(since)).map((request) => request.namespace);
    expect(asked).toContain(ours.metadata.namespace);
    expect(asked).not.toContain(theirs.metadata.namespace);
    await Promise.all([foreign, foreignMap, ownMap, mixed].map((target) => cluster.api.delete(target)));
  },
);

test('--only-sources needs a Role for those names alone, and leaves inject-apiserver-ca to the main injector', async () => {
  const space = await newNamespace();
  const source = caSecret(a.cert, { namespace: space });
  const { kubeconfig, requests } = await cluster.identity({
    rules: TARGET_RULES,
    namespaceRules: { [space]: [rule('', ['secrets'], READ, [source.metadata.name])] },
  });
  const [target, foreign] = [await webhook(fromSecret(source)), await webhook({ [INJECT_APISERVER_CA]: 'true' })];
  const controller = await cluster.startController([`--only-sources=${nameOf(source)}`], { kubeconfig });
  await waitForEvent(cluster.api, target, 'SourceNotFound');
  await create(source);
  await holds(target, a);
  await expectLeftAlone(controller, foreign);
  expect((await requests()).filter(({ status }) => status === 403)).toEqual([]);
});

test('a Certificate cannot lead outside --only-sources, and is not read when the kind is switched off', async () => {
  await installCrd(cluster.api, certificateCrd());
  const issued = await create(certificate());
  const itsSecret = await create(certificateSecret(issued, a.cert));
  const [first, second] = [
    await webhook(fromCertificate(issued), { run: '1' }),
    await webhook(fromCertificate(issued), { run: '2' }),
  ];
  const since = cluster.audit.mark();
  const narrow = await cluster.startController([`--only-sources=${nameOf(issued)}`, '--target-selector=run=1']);
  expect(await problemOf(cluster.api, narrow, first, 'SourceNotAllowed')).toContain(
    `Secret ${nameOf(itsSecret)} is outside`,
  );
  const off = await cluster.startController(['--enable-certificates-data-source=false', '--target-selector=run=2']);
  expect(await problemOf(cluster.api, off, second, 'SourceNotAllowed')).toContain('switched off');
  expect((await cluster.controller.requests(since)).map(({ resource }) => resource)).not.toContain('secrets');
});

test('--target-selector takes a target up when it gains the label', async () => {
  const annotations = fromSecret(await create(caSecret(a.cert)));
  const [chosen, other] = [await webhook(annotations, { team: 'a' }), await webhook(annotations, { team: 'c' })];
  const controller = await cluster.startController(['--target-selector=team in (a, b)']);
  await holds(chosen, a);
  await expectLeftAlone(controller, other);
  await cluster.api.patch(other, { metadata: { labels: { team: 'b' } } });
  await holds(other, a);
});

test('a copy with a scope of its own warns unless it has a Lease of its own', async () => {
  const warnings = async (...args) => {
    const controller = await cluster.startController(['--leader-elect', '--target-selector=none', ...args], {
      kubeconfig: cluster.admin.kubeconfig,
    });
    await controller.stop();
    return controller.lines('--leader-election-id');
  };
  expect(await warnings()).toHaveLength(1);
  expect(await warnings('--leader-election-id=ours')).toEqual([]);
});
