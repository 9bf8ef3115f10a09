// The issuer inside the controller: `--enable-issuer`, and dynamic metrics TLS.
import { once } from 'node:events';
import { connect } from 'node:tls';
import { describe, expect, test } from 'vitest';
import {
  admissionCall,
  ALLOW_INJECTION,
  caSecret,
  certificatesIn,
  type Controller,
  eventsOf,
  freePort,
  fromSecret,
  isWrite,
  type KubeObject,
  makeCa,
  makeLeaf,
  namespace,
  READ,
  readBundle,
  ref,
  rule,
  secret,
  uniqueName,
  UPSTREAM_PERMISSIONS,
  useCluster,
  validatingWebhook,
  waitForBundle,
  waitForEvent,
} from '../../../harness/vitest.ts';
import { REQUEST, Scene, sha256Of } from '../rotation/scene.ts';
import { SecretPair, SERVING_SECRET, textOf } from './stored.ts';

const SERVICES = rule('', ['services'], READ);
const permissions = (...rules: ReturnType<typeof rule>[]) => ({
  ...UPSTREAM_PERMISSIONS,
  rules: [...UPSTREAM_PERMISSIONS.rules, ...rules],
});
const cluster = useCluster({ permissions: permissions(SERVICES, rule('', ['secrets'], ['create', 'update'])) });

const READY = 'cainjector_issuer_ready';
const EXPIRY = 'cainjector_issuer_certificate_expiry_timestamp_seconds';
const RENEWAL = 'cainjector_issuer_certificate_renewal_timestamp_seconds';
const CHANGE = 'cainjector_ca_change_due_timestamp_seconds';
const DAY = 86_400;

/** A namespace of the test's own, and the flags of an issuer for it. */
async function scene() {
  const { name: ns } = (await cluster.api.create(namespace())).metadata;
  const service = (name: string, secretName?: string) =>
    cluster.api.create({
      ...ref('Service'),
      metadata: { name, namespace: ns, annotations: { [SERVING_SECRET]: secretName } },
      spec: { ports: [{ port: 443 }] },
    });
  const pair = new SecretPair(cluster.api, 'tls', ns);
  const target = () => cluster.api.create(validatingWebhook({ annotations: fromSecret(pair.leaf) }));
  return { ns, service, pair, target, flags: ['--enable-issuer', `--namespace=${ns}`] };
}

function waitForReason(controller: Controller, service: string, reason: string) {
  return controller.waitForPass(async () =>
    expect((await controller.metrics()).value(READY, { service, reason })).toBe(reason ? 0 : 1),
  );
}

describe('--enable-issuer', () => {
  test('warns of a new CA for a Service that lost both Secrets while it was down, if a target shows the old one', async () => {
    const { service, pair, target, flags } = await scene();
    const [web, injected] = [await service('web', 'tls'), await target()];
    const first = await cluster.startController(flags);
    await waitForBundle(cluster.api, injected, [{ cert: (await first.waitFor(() => pair.served())).bundle }]);
    await first.stop();
    expect(first.lines('CARecreated')).toEqual([]);
    for (const lost of [pair.leaf, pair.ca]) await cluster.api.delete(lost);
    await cluster.startController(flags);
    expect(await waitForEvent(cluster.api, web, 'CARecreated')).toMatchObject({ type: 'Warning' });
  });

  test('gives an annotated Service its certificate, keeps it, and lets go with the annotation', async () => {
    const { ns, service, pair, target, flags } = await scene();
    const since = cluster.audit.mark();
    await service('unrelated');
    const controller = await cluster.startController(flags);
    const web = await service('web', ' tls\n');
    const { leaf, bundle, cas } = await controller.waitFor(() => pair.served());
    expect(leaf.subjectAltName).toBe(`DNS:web, DNS:web.${ns}, DNS:web.${ns}.svc, DNS:web.${ns}.svc.cluster.local`);
    await waitForBundle(cluster.api, await target(), [{ cert: bundle }]);
    expect(await waitForEvent(cluster.api, web, 'Issued')).toMatchObject({ type: 'Normal' });

    const labels = { namespace: ns, service: 'web', secret: 'tls' };
    const metrics = await controller.metrics();
    const expiry = Date.parse(leaf.validTo) / 1000;
    expect(metrics.all(READY)).toEqual([{ name: READY, labels: { ...labels, reason: '' }, value: 1 }]);
    expect(metrics.value(EXPIRY, labels)).toBe(expiry);
    expect(metrics.value(RENEWAL, labels)).toBe(expiry - (365 * DAY) / 3);

    await cluster.api.delete(pair.leaf);
    expect((await controller.waitFor(() => pair.served())).cas).toEqual(cas);

    await cluster.api.annotate(web, { [SERVING_SECRET]: null });
    await controller.waitForPass(async () => {
      expect((await controller.metrics()).samples.filter(({ name }) => name.includes('_issuer_'))).toEqual([]);
      const watches = (await cluster.controller.requests(since)).filter(({ name }) => name === 'tls-ca');
      expect(watches.filter(({ open }) => open)).toEqual([]);
    });
    expect((await pair.served()).cas).toEqual(cas);
    const requests = await cluster.controller.requests(since);
    expect(requests.filter(({ status }) => status === 403)).toEqual([]);
    for (const { resource, namespace: where, name, verb } of requests) {
      if (resource === 'secrets' || resource === 'services') expect(where).toBe(ns);
      if (resource === 'secrets' && verb !== 'create') expect(name).toMatch(/^tls(-ca)?$/);
    }
  });

  test("says once what is wrong with a Service, and leaves others' Secrets alone", async () => {
    const { ns, service, pair, flags } = await scene();
    const controller = await cluster.startController(flags);
    await service('first', 'tls');
    await waitForReason(controller, 'first', '');
    const versions = await pair.versions();
    const foreign = await cluster.api.create(secret({ a: 'b' }, { name: 'foreign', namespace: ns }));

    for (const [name, secretName, reason, message] of [
      ['second', 'tls', 'NotOwned', 'belongs to "Service/first"'],
      ['third', 'tls-ca', 'NotOwned', 'belongs to "Service/first"'],
      ['fourth', 'foreign', 'NotOwned', 'was not made by'],
      ['fifth', `${ns}/tls`, 'InvalidAnnotation', "in the Service's own namespace"],
    ]) {
      const event = await waitForEvent(cluster.api, await service(name, secretName), reason);
      expect(event).toMatchObject({ type: 'Warning', count: 1, message: expect.stringContaining(message) });
      await waitForReason(controller, name, reason);
      expect(controller.lines(`name=${name}`)).toHaveLength(1);
    }
    expect(await pair.versions()).toEqual(versions);
    expect(await cluster.api.get(foreign)).toEqual(foreign);

    await cluster.api.delete(foreign);
    await waitForReason(controller, 'fourth', '');
  });

  test('keeps the dates in the metrics while it may not write, and picks up the permission', async () => {
    const { ns, service, pair, flags } = await scene();
    await service('web', 'tls');
    expect((await cluster.run([...flags, '--once'])).code).toBe(0);
    const { leaf } = await pair.served();
    await cluster.api.delete(pair.ca);

    const identity = await cluster.identity(permissions(SERVICES));
    const controller = await cluster.startController(flags, { kubeconfig: identity.kubeconfig });
    await waitForReason(controller, 'web', 'WriteFailed');
    await controller.waitForLog(new RegExp(`Secret ${ns}/tls-ca cannot be written.*Grant`));
    expect((await controller.metrics()).value(EXPIRY)).toBe(Date.parse(leaf.validTo) / 1000);

    await identity.setPermissions(permissions(SERVICES, rule('', ['secrets'], ['create', 'update'])));
    await waitForReason(controller, 'web', '');
    expect((await pair.served()).cas).toHaveLength(2);
  });

  test("replaces a compromised CA by the guide's three steps", async () => {
    const { service, pair, flags } = await scene();
    const controller = await cluster.startController(flags);
    await service('web', 'tls');
    const old = await controller.waitFor(() => pair.served());
    const waitForState = (expected: object) =>
      controller.waitForPass(async () => expect(await pair.served()).toMatchObject(expected));

    await cluster.api.delete(pair.ca);
    await waitForState({ cert: old.cert, cas: [old.signer, expect.any(String)] });
    const [, next] = (await pair.served()).cas;
    await cluster.api.delete(pair.leaf);
    await waitForState({ signer: next, cas: [old.signer, next] });
    await cluster.api.patch(pair.ca, [{ op: 'remove', path: '/data/ca.crt' }]);
    await waitForState({ signer: next, cas: [next] });
  });

  test('works on the leader alone, and the standby takes over', async () => {
    const { service, pair, flags } = await scene();
    const electing = [...flags, '--leader-elect', '--leader-election-retry-period=500ms'];
    const leader = await cluster.startController(electing);
    await service('web', 'tls');
    await waitForReason(leader, 'web', '');

    const identity = await cluster.identity(permissions(SERVICES, rule('', ['secrets'], ['create', 'update'])));
    const standby = await cluster.startController(electing, { kubeconfig: identity.kubeconfig });
    const { cas } = await pair.served();
    await cluster.api.delete(pair.leaf);
    await leader.waitFor(() => pair.served());
    expect((await standby.metrics()).all(READY)).toEqual([]);
    expect((await identity.requests()).filter(({ resource }) => resource === 'secrets')).toEqual([]);

    await leader.stop();
    await cluster.api.delete(pair.leaf);
    expect((await standby.waitFor(() => pair.served())).cas).toEqual(cas);
    await waitForReason(standby, 'web', '');
  });

  test('requests no Secret outside --only-sources, and nothing in an ignored namespace', async () => {
    const [{ ns, service }, ignored] = [await scene(), await scene()];
    await Promise.all([service('in', 'a'), service('half', 'b'), service('out', 'c'), ignored.service('far', 'a')]);
    const only = [...['a', 'a-ca', 'b'].map((name) => `${ns}/${name}`), `${ignored.ns}/a`, `${ignored.ns}/a-ca`];
    const since = cluster.audit.mark();
    const controller = await cluster.startController([
      '--enable-issuer',
      `--only-sources=${only}`,
      `--ignore-namespaces=${ignored.ns}`,
    ]);
    await waitForReason(controller, 'in', '');
    await waitForReason(controller, 'half', 'SourceNotAllowed');
    expect((await controller.metrics()).all(READY)).toHaveLength(2);
    const secrets = (await cluster.controller.requests(since)).filter(({ resource }) => resource === 'secrets');
    expect(new Set(secrets.map((each) => `${each.namespace}/${each.name}`))).toEqual(new Set(only.slice(0, 2)));
  });

  test('with --once, issues and injects before it reports ready, and fails for a Service that is not', async () => {
    const { ns, service, pair, target, flags } = await scene();
    await service('web', 'tls');
    const configuration = await target();
    const exit = await cluster.run([...flags, '--once'], { env: { KUBECONFIG: cluster.controller.kubeconfig } });
    expect(exit).toMatchObject({ code: 0, stdout: '1 certificate and 1 target ready.\n' });
    expect(await readBundle(cluster.api, configuration)).toBe((await pair.served()).bundle);
    expect((await eventsOf(cluster.api, configuration)).map(({ reason }) => reason)).toEqual(['Injected']);

    await service('rival', 'tls');
    const failed = await cluster.run([...flags, '--once', '--timeout=3s']);
    expect(failed).toMatchObject({ code: 1, stderr: expect.stringContaining(`Service ${ns}/rival: NotOwned`) });
  });
});

describe("a change of a Service's CA", () => {
  /** A Service whose server is under its second CA, a webhook with only the first pasted in, and one that is injected. */
  async function changed(...flags: string[]) {
    const scene = await new Scene(cluster).init();
    const controller = await scene.controller(flags);
    const pod = await scene.annotatedService();
    const { pair } = scene;
    const old = await pair.served();
    const backup = { leaf: await cluster.api.get(pair.leaf), ca: await cluster.api.get(pair.ca) };
    const pasted = await scene.calledWebhook(pod, undefined, { annotations: {}, caBundle: old.bundle });
    const injected = await scene.calledWebhook(pod);
    await cluster.api.annotate(pair.leaf, { [REQUEST]: '{"version":1,"id":"one"}' });
    await controller.waitFor(() => pod.loaded!.cert !== old.cert);
    await cluster.api.annotate(pair.leaf, { [REQUEST]: null });
    await scene.expectNoCallFailed();
    const status = async () =>
      JSON.parse((await cluster.run(['status', 'service/web', '-n', scene.ns, '-o', 'json'])).stdout).items[0];
    return { scene, controller, pod, pair, old, backup, pasted, injected, status };
  }

  const inSeconds = (time: string) => (Date.parse(time) - Date.now()) / 1000;

  test('fails no call of a webhook that has only the old root, until that is distrusted', async () => {
    const { controller, pod, pair, old, pasted, injected, status } = await changed();
    const { signer, cas, cert } = await pair.served();
    expect(cas).toEqual([old.signer, signer]);
    expect(certificatesIn(cert)).toHaveLength(2);
    expect(await readBundle(cluster.api, pasted)).toBe(old.bundle);
    await admissionCall(cluster.api, pasted);
    const { ready, caChange } = await status();
    expect([ready, caChange.waitingFor]).toEqual([true, 'oldRoot']);
    expect(inSeconds(caChange.until) / DAY).toBeCloseTo(30, 2);
    const checked = await cluster.run(['check', `vwc/${pasted.metadata.name}`]);
    expect(checked.output).toMatch(/verified/i);
    expect(checked.code, checked.output).toBe(0);

    await cluster.api.annotate(pair.leaf, { 'cainjector/distrust': old.signer });
    await controller.waitFor(() => certificatesIn(pod.loaded!.cert).length === 1);
    await expect(admissionCall(cluster.api, pasted)).rejects.toThrow('unknown authority');
    await admissionCall(cluster.api, injected);
    expect(await status()).not.toHaveProperty('caChange');
    expect((await eventsOf(cluster.api, injected)).filter(({ type }) => type === 'Warning')).toEqual([]);
  });

  test('is not undone by a backup of either Secret, and the next CA waits out the overlap', async () => {
    const { scene, controller, pod, pair, old, backup, injected, status } = await changed('--ca-overlap=1h');
    const { signer } = await pair.served();
    const restore = ({ metadata, ...rest }: KubeObject) =>
      cluster.api.update({ ...rest, metadata: { ...metadata, resourceVersion: undefined } });
    const expectRoots = (...cas: unknown[]) =>
      controller.waitForPass(async () => {
        expect(await pair.served()).toMatchObject({ signer, cas });
        expect(await scene.trusted(injected)).toEqual(cas);
      });
    await cluster.api.annotate(pair.leaf, { 'cainjector/distrust': old.signer });
    await expectRoots(signer);

    await restore(backup.leaf);
    await expectRoots(signer);
    expect((await scene.annotations())['cainjector/distrust']).toBe(sha256Of(old.signer));

    await restore(backup.ca);
    await expectRoots(signer, expect.not.stringMatching(old.signer));
    const { service } = pod.server;
    expect(await waitForEvent(cluster.api, service, 'CARecreated')).toMatchObject({ type: 'Warning' });
    const labels = { kind: 'Service', namespace: scene.ns, name: 'web', waiting_for: 'overlap' };
    const due = await controller.waitFor(async () => (await controller.metrics()).value(CHANGE, labels));
    expect((due - Date.now() / 1000) / 3600).toBeCloseTo(1, 1);
    const until = new Date(due * 1000).toISOString().replace('.000', '');
    expect(await status()).toMatchObject({ ready: true, caChange: { waitingFor: 'overlap', until } });

    await cluster.api.annotate(service, { 'cainjector/ca-overlap': 'soon' });
    expect((await waitForEvent(cluster.api, service, 'InvalidAnnotation')).message).toContain('"soon", and is ignored');
    await cluster.api.annotate(service, { 'cainjector/ca-overlap': '1s' });
    await controller.waitForPass(async () => {
      expect((await pair.served()).signer).not.toBe(signer);
      expect((await controller.metrics()).all(CHANGE)).toEqual([]);
    });
    expect((await pair.served()).cas).not.toContain(old.signer);
  });
});

describe('dynamic metrics TLS', () => {
  /** Upstream's Role for it. */
  const role = (name: string) => ({
    ...UPSTREAM_PERMISSIONS,
    rules: UPSTREAM_PERMISSIONS.rules.filter(({ resources }) => !resources.includes('secrets')),
    namespaceRules: {
      default: [rule('', ['secrets'], [...READ, 'update'], [name]), rule('', ['secrets'], ['create'])],
    },
  });

  async function start(name: string, kubeconfig: string, ...args: string[]) {
    const probes = `127.0.0.1:${await freePort()}`;
    const flags = [
      '--metrics-dynamic-serving-ca-secret-namespace=default',
      `--metrics-dynamic-serving-ca-secret-name=${name}`,
      '--metrics-dynamic-serving-dns-names=metrics.example,localhost',
      `--health-probe-bind-address=${probes}`,
    ];
    const controller = await cluster.startController([...flags, ...args], { kubeconfig, ready: false });
    await controller.waitFor(async () => (await fetch(`http://${probes}/readyz`)).ok);
    return controller;
  }

  /** The certificate that it serves. With a CA, the handshake is verified. */
  async function handshake({ url }: Controller, ca?: string) {
    const port = Number(new URL(url).port);
    const socket = connect({ host: '127.0.0.1', port, servername: 'metrics.example', ca, rejectUnauthorized: !!ca });
    try {
      await once(socket, 'secureConnect');
      return socket.getPeerX509Certificate()!;
    } finally {
      socket.destroy();
    }
  }

  const stored = (name: string) => cluster.api.get(ref('Secret', name, 'default'));
  const storedCa = async (name: string) => textOf(await stored(name), 'ca.crt');
  const asUpstreamLeavesIt = ({ cert, key }: KubeObject, name: string) =>
    secret({ 'ca.crt': cert, 'tls.crt': cert, 'tls.key': key }, { name, annotations: { [ALLOW_INJECTION]: 'true' } });

  test("every replica serves from one CA in upstream's layout, under upstream's Role, and follows a new one", async () => {
    const name = uniqueName();
    const identity = await cluster.identity(role(name));
    const replicas = await Promise.all([1, 2].map(() => start(name, identity.kubeconfig)));
    const made = await stored(name);
    expect(made).toMatchObject({ type: 'Opaque', metadata: { annotations: { [ALLOW_INJECTION]: 'true' } } });
    expect(made.data).toEqual({
      'ca.crt': made.data['tls.crt'],
      'tls.crt': expect.any(String),
      'tls.key': expect.any(String),
    });
    const ca = await storedCa(name);
    expect(certificatesIn(ca)[0].publicKey.asymmetricKeyDetails).toEqual({ namedCurve: 'secp384r1' });
    for (const replica of replicas) await replica.waitFor(() => handshake(replica, ca));

    await cluster.api.delete(made);
    for (const replica of replicas) await replica.waitFor(async () => handshake(replica, await storedCa(name)));
    expect(await storedCa(name)).not.toBe(ca);
    expect((await identity.requests()).filter((each) => each.name === name && each.status === 403)).toEqual([]);
  });

  test('uses the CA that upstream left, and renews its leaf in memory', async () => {
    const name = uniqueName();
    const ca = await makeCa({ name: 'cert-manager-webhook-ca', algorithm: 'ecdsa-p384' });
    const left = await cluster.api.create(asUpstreamLeavesIt(ca, name));
    const controller = await start(name, cluster.controller.kubeconfig, '--metrics-dynamic-serving-leaf-duration=3s');
    const first = await controller.waitFor(() => handshake(controller, ca.cert));
    await controller.waitFor(async () => (await handshake(controller, ca.cert)).serialNumber !== first.serialNumber);
    expect(await stored(name)).toEqual(left);
  });

  test('mends a damaged ca.crt, and keeps the CA', async () => {
    const name = uniqueName();
    const ca = await makeCa();
    await cluster.api.create(secret({ 'ca.crt': 'garbage', 'tls.crt': ca.cert, 'tls.key': ca.key }, { name }));
    const controller = await start(name, cluster.controller.kubeconfig);
    await controller.waitForPass(async () => expect(await storedCa(name)).toBe(ca.cert));
  });

  test('replaces a CA that is two thirds through its life', async () => {
    const name = uniqueName();
    const ca = await makeCa({ notBefore: -300 * DAY, notAfter: 65 * DAY });
    await cluster.api.create(asUpstreamLeavesIt(ca, name));
    const controller = await start(name, cluster.controller.kubeconfig);
    await controller.waitFor(async () => handshake(controller, await storedCa(name)));
    expect(await storedCa(name)).not.toBe(ca.cert);
  });

  test("leaves someone's serving certificate alone", async () => {
    const name = uniqueName();
    const theirs = await cluster.api.create(asUpstreamLeavesIt(await makeLeaf(), name));
    const controller = await start(name, cluster.controller.kubeconfig);
    await controller.waitForLog("holds someone else's certificate");
    expect(await stored(name)).toEqual(theirs);
  });

  test('injects and answers probes while its Secret cannot be read, and picks it up later', async () => {
    const name = uniqueName();
    const ca = await makeCa();
    const source = await cluster.api.create(caSecret(ca.cert));
    const { rules, namespaceRules } = role(name);
    const identity = await cluster.identity({ rules: [...rules, rule('', ['secrets'], READ, [source.metadata.name])] });
    const controller = await start(name, identity.kubeconfig);
    await waitForBundle(cluster.api, await cluster.api.create(validatingWebhook({ annotations: fromSecret(source) })), [
      ca,
    ]);
    await controller.waitForLog(`Secret default/${name} cannot be read`);
    expect((await handshake(controller)).checkHost('metrics.example')).toBeDefined();

    await identity.setPermissions({ rules, namespaceRules });
    await controller.waitFor(async () => handshake(controller, await storedCa(name)), { timeout: 60_000 });
  });

  test('with --dry-run, neither it nor --enable-issuer writes anything', async () => {
    const { ns, service, flags } = await scene();
    await service('web', 'tls');
    const identity = await cluster.identity(permissions(SERVICES, rule('', ['secrets'], ['create', 'update'])));
    const controller = await start(uniqueName(), identity.kubeconfig, ...flags, '--dry-run');
    await controller.waitForLog(`Service ${ns}/web: would make a CA and issue a certificate in Secret ${ns}/tls`);
    await handshake(controller);
    await controller.stop();
    const requests = await identity.requests();
    expect(requests.filter((each) => isWrite(each) || each.resource === 'events')).toEqual([]);
  });
});
