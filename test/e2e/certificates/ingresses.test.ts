import { beforeAll, beforeEach, expect, onTestFinished, test } from 'vitest';
import { installCertificateCrds } from '../../../harness/certificate-crds.ts';
import {
  eventsOf,
  eventually,
  eventuallyPasses,
  installCrd,
  isWrite,
  type KubeObject,
  ref,
  uniqueName,
  useCluster,
  validatingWebhook,
  waitForEvent,
} from '../../../harness/vitest.ts';
import {
  asking,
  EVERY_ANNOTATION,
  EVERY_FIELD,
  gateway,
  gatewayCrd,
  ingress,
  INGRESS_RULES,
  listener,
  listenerSet,
} from './ingresses.ts';
import { ON, PERMISSIONS, Tenant } from './objects.ts';

const cluster = useCluster({ permissions: { ...PERMISSIONS, rules: [...PERMISSIONS.rules, ...INGRESS_RULES] } });
const SELF = asking({ issuer: 'self', 'private-key-algorithm': 'ECDSA' });
let tenant: Tenant;

beforeAll(() => installCertificateCrds(cluster.api));
beforeEach(async () => {
  tenant = await Tenant.create(cluster.api);
  await tenant.issuer('self');
});

const flags = (...more: string[]) => [ON, '--enable-ingress-certificates', `--namespace=${tenant.name}`, ...more];
const meta = (name: string, annotations: object = SELF, labels?: object) => ({
  ...tenant.meta(name),
  annotations,
  labels,
});
const find = (name: string) => cluster.api.find(ref('Certificate', name, tenant.name));
const made = (name: string) => eventually(() => find(name), { what: `the Certificate ${name}` });
const gone = (name: string) => eventually(async () => !(await find(name)), { what: `${name} to be deleted` });
const barrier = async () => made(`${(await cluster.api.create(ingress(meta(uniqueName())))).metadata.name}-tls`);
const ownedBy = ({ apiVersion, kind, metadata: { name, uid } }: KubeObject) => [
  { apiVersion, kind, name, uid, controller: true, blockOwnerDeletion: true },
];
const warned = (object: KubeObject, text: string) =>
  eventuallyPasses(async () =>
    expect(await eventsOf(cluster.api, object)).toContainEqual(
      expect.objectContaining({ type: 'Warning', message: expect.stringContaining(text) }),
    ),
  );

test('an Ingress gets its Certificates, keeps them through a mistake, and loses them when it stops asking', async () => {
  const { api } = cluster;
  await cluster.startController(flags('--extra-certificate-annotations=example.com/team'));
  const labels = { app: 'shop', 'applyset.kubernetes.io/part-of': 'set' };
  const all = await api.create(
    ingress(meta('all', { ...EVERY_ANNOTATION, 'example.com/team': 'a', other: 'b' }, labels)),
  );
  const certificate = await made('all-tls');
  expect(certificate.spec).toEqual(EVERY_FIELD);
  const { ownerReferences, annotations } = certificate.metadata;
  expect([ownerReferences, certificate.metadata.labels, annotations]).toEqual([
    ownedBy(all),
    { app: 'shop' },
    { 'example.com/team': 'a' },
  ]);
  const first = await tenant.issued(certificate);
  expect(first.leaf.checkHost('b.example')).toBe('b.example');
  await waitForEvent(api, all, 'CreateCertificate');

  const second = { hosts: ['192.0.2.9', '*.second.example'], secretName: 'second' };
  await api.patch(all, { metadata: { annotations: asking({ duration: '90d' }) }, spec: { tls: [second] } });
  await warned(all, 'cert-manager.io/duration is "90d"');
  expect([(await made('all-tls')).spec, await find('second')]).toEqual([EVERY_FIELD, undefined]);
  await api.annotate(all, asking({ duration: '2h' }));
  expect((await made('second')).spec).toMatchObject({
    dnsNames: ['*.second.example', 'a.example', 'b.example'],
    ipAddresses: ['192.0.2.9', '192.0.2.1', '2001:db8::1'],
  });
  await gone('all-tls');
  expect((await tenant.read(certificate)).cert).toBe(first.cert);

  await api.annotate(all, asking({ usages: 'client auth' }));
  await eventuallyPasses(async () => expect((await made('second')).spec.usages).toEqual(['client auth']));
  await api.patch(await made('second'), { spec: { usages: ['any'] } });
  await eventuallyPasses(async () => expect((await made('second')).spec.usages).toEqual(['client auth']));
  await api.delete(await made('second'));
  await made('second');
  await api.patch(all, { spec: { tls: [{ secretName: 'second' }] } });
  await warned(all, 'spec.tls[0] has no hosts');
  expect(await find('second')).toBeDefined();
  await api.annotate(all, asking({ issuer: null }));
  await gone('second');
});

test("a Certificate that is someone else's is never touched, and one whose Ingress is deleted is left to the garbage collector", async () => {
  const { api } = cluster;
  const plain = await api.create(ingress(meta('plain', {})));
  const theirs = [
    await tenant.certificate('taken-tls'),
    await tenant.certificate('plain-tls', { secretName: 'plain-tls' }),
  ];
  await api.patch(theirs[1], { metadata: { ownerReferences: ownedBy(plain) } });
  const taken = await api.create(ingress(meta('taken')));
  const doomed = await api.create(ingress(meta('doomed')));
  await cluster.startController(flags());
  await made('doomed-tls');
  const rival = await api.create(ingress(meta('rival'), doomed.spec.tls));
  for (const each of [taken, rival]) await waitForEvent(api, each, 'CertificateNotOwned');
  await api.patch(plain, { metadata: { labels: { edited: 'yes' } } });
  await api.delete(doomed);
  await barrier();
  for (const each of theirs) expect((await api.get(each)).spec).toEqual(each.spec);
  expect((await made('doomed-tls')).metadata.ownerReferences).toEqual(ownedBy(doomed));
  await api.delete(theirs[0]);
  expect((await made('taken-tls')).metadata.ownerReferences).toEqual(ownedBy(taken));
});

test('nothing is written while cert-manager is installed, and what it left stays until its Ingress is edited', async () => {
  const { api } = cluster;
  const configuration = validatingWebhook();
  configuration.webhooks[0].name = 'webhook.cert-manager.io';
  onTestFinished(() => api.delete(configuration));
  await api.create(configuration);
  const leftBy = async (name: string, annotations: object) => {
    const owner = await api.create(ingress(meta(name, annotations), [{ hosts: ['all.example'], secretName: name }]));
    const metadata = { ...tenant.meta(name), ownerReferences: ownedBy(owner) };
    const body = { ...ref('Certificate'), metadata, spec: { ...EVERY_FIELD, secretName: name } };
    await api.create(body, { fieldManager: 'cert-manager-ingress-shim' });
    return owner;
  };
  const same = await leftBy('same', EVERY_ANNOTATION);
  const overlooked = await leftBy('overlooked', { ...EVERY_ANNOTATION, ...asking({ usages: 'client auth' }) });
  await leftBy('unannotated', {});
  await api.create(ingress(meta('new')));
  const since = cluster.audit.mark();
  expect((await cluster.run(flags('--once'), { env: { KUBECONFIG: cluster.controller.kubeconfig } })).code).toBe(0);
  expect((await cluster.controller.requests(since)).filter(isWrite)).toEqual([]);

  await cluster.startController(flags());
  await api.delete(configuration);
  await tenant.issued(await made('new-tls'));
  for (const name of ['same', 'overlooked', 'unannotated'])
    expect((await find(name))?.metadata.generation, name).toBe(1);
  await api.patch(overlooked, { metadata: { annotations: asking({ 'ip-sans': '192.0.2.7' }) } });
  await eventuallyPasses(async () => expect((await made('overlooked')).spec.usages).toEqual(['client auth']));
  await api.annotate(same, asking({ issuer: null }));
  await gone('same');
});

test('Gateways and ListenerSets get theirs, on CRDs that come and go', async () => {
  const { api } = cluster;
  const controller = await cluster.startController(flags('--gateway-api-extra-protocols=DTLS'));
  const definitions = [gatewayCrd('Gateway'), gatewayCrd('ListenerSet')];
  await Promise.all(definitions.map((each) => installCrd(api, each)));
  const edge = await api.create(
    gateway(meta('edge', {}), [
      listener('a', 'shared'),
      listener('b', 'shared', { protocol: 'DTLS' }),
      listener('http', 'http', { protocol: 'HTTP' }),
      listener('through', 'through', { tls: { mode: 'Passthrough', certificateRefs: [{ name: 'through' }] } }),
      listener('far', 'far', { tls: { certificateRefs: [{ name: 'far', namespace: 'default' }] } }),
      listener('muted'),
    ]),
  );
  const heir = await api.create(listenerSet(meta('heir', {}), { name: 'edge' }, [listener('heir')]));
  await api.create(listenerSet(meta('own'), { name: 'edge' }, [listener('own')]));
  const orphan = await api.create(listenerSet(meta('orphan'), { name: 'none' }, [listener('orphan')]));
  await made('own-tls');
  await warned(orphan, 'does not exist');

  await api.annotate(edge, { ...SELF, ...asking({ issuer: 'of-edge' }) });
  expect(await made('shared')).toMatchObject({
    metadata: { ownerReferences: ownedBy(edge), annotations: { 'acme.cert-manager.io/http01-parentrefname': 'edge' } },
    spec: { dnsNames: ['a.example', 'b.example'] },
  });
  const inherited = await made('heir-tls');
  expect(inherited.metadata.ownerReferences).toEqual(ownedBy(heir));
  expect([inherited.spec.issuerRef.name, inherited.spec.privateKey]).toEqual(['of-edge', undefined]);
  await warned(edge, 'spec.listeners[4] refers to a Secret in another namespace');
  await made('muted-tls');
  await api.annotate(edge, asking({ 'ignore-tls-listeners': 'far, muted' }));
  await gone('muted-tls');
  const names = async () =>
    (await api.list(ref('Certificate', undefined, tenant.name))).map(({ metadata }) => metadata.name);
  expect(await names()).toEqual(['heir-tls', 'own-tls', 'shared']);
  await api.annotate(edge, asking({ issuer: null }));
  await eventuallyPasses(async () => expect(await names()).toEqual(['own-tls']));

  for (const each of definitions) await api.delete(each);
  await eventually(async () => !(await api.find(definitions[0])));
  await barrier();
  expect(await find('own-tls')).toBeDefined();
  await installCrd(api, definitions[0]);
  await api.create(gateway(meta('again'), [listener('again')]));
  await tenant.issued(await made('again-tls'));
  expect(controller.tail(200)).not.toContain('A reconcile failed');
});

test('--dry-run writes nothing, and --once waits for the Secret of the default issuer', async () => {
  await cluster.api.create(ingress(meta('auto', { 'kubernetes.io/tls-acme': 'true' })));
  const once = (...more: string[]) => cluster.run(flags('--once', ...more));
  expect(await once('--dry-run')).toMatchObject({ code: 1, stderr: expect.stringContaining('no default issuer') });
  expect((await once('--dry-run', '--default-issuer-name=self')).stdout).toContain(
    'would create the Certificate auto-tls',
  );
  expect(await find('auto-tls')).toBeUndefined();
  expect(await once('--default-issuer-name=self')).toMatchObject({ code: 0 });
  expect((await tenant.read(await made('auto-tls'))).leaf.checkHost('auto.example')).toBe('auto.example');
});

test("a namespace's newest Ingress is refused when they ask for too many", async () => {
  for (const name of ['a', 'b', 'c', 'd']) {
    const tls = Array.from({ length: 256 }, (_, index) => ({ hosts: ['a.example'], secretName: `${name}${index}` }));
    await cluster.api.create(ingress(meta(name), tls));
  }
  const { stdout, stderr } = await cluster.run(flags('--once', '--dry-run'));
  expect(stdout.match(/would create/g)).toHaveLength(3 * 256);
  expect(stderr).toContain(`Ingress ${tenant.name}/d: LimitExceeded`);
});

test('a write that is refused has an Event, and is tried again', async () => {
  const allowing = (rules) =>
    cluster.controller.setPermissions({ ...PERMISSIONS, rules: [...PERMISSIONS.rules, ...rules] });
  await allowing(INGRESS_RULES.slice(1));
  const web = await cluster.api.create(ingress(meta('web')));
  await cluster.startController(flags());
  expect((await waitForEvent(cluster.api, web, 'WriteFailed')).message).toContain(
    'Cannot create the Certificate web-tls',
  );
  await allowing(INGRESS_RULES);
  await made('web-tls');
});
