import { readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { about, failWith, holdBack, startTunnel } from '../../../harness/faults/index.ts';
import {
  certificate,
  certificateCrd,
  certificateSecret,
  eventually,
  eventuallyPasses,
  freePort,
  fromCertificate,
  installCrd,
  makeCa,
  READ,
  ref,
  rule,
  TARGET_RULES,
  tempDir,
  UPSTREAM_PERMISSIONS,
  useCluster,
  waitForBundle,
  waitForEvent,
} from '../../../harness/vitest.ts';
import { complaints, stage } from './scene.ts';

const cluster = useCluster();

function replaceFile(path, content) {
  writeFileSync(`${path}.new`, content);
  renameSync(`${path}.new`, path);
}

/** Deletes an identity's ServiceAccount, and waits until the API server has stopped taking its token. */
async function revoke({ user, token }) {
  await cluster.api.delete(ref('ServiceAccount', user.split(':').at(-1), 'default'));
  const asking = () => cluster.api.request('GET', '/api', { headers: { authorization: `Bearer ${token}` } });
  await eventuallyPasses(() => expect(asking()).rejects.toMatchObject({ status: 401 }), { interval: 250 });
}

/** A credential plugin that prints what it was last given, and counts its runs. */
function plugin() {
  const dir = tempDir();
  const apiVersion = 'client.authentication.k8s.io/v1';
  const exec = { apiVersion, command: 'sh', args: ['-c', 'echo >> "$0/runs"; cat "$0/answer"', dir] };
  return {
    user: { exec },
    give: (status) => replaceFile(join(dir, 'answer'), JSON.stringify({ apiVersion, kind: 'ExecCredential', status })),
    spoil: (text) => replaceFile(join(dir, 'answer'), text),
    runs: () => readFileSync(join(dir, 'runs')).length,
  };
}

const expiry = ({ notAfter }) => eventually(() => Date.now() > notAfter.getTime() + 1000);

/** Shows that a patch and a watch work, then a list and a new connection. */
async function expectAllToWork(scene, proxy) {
  await scene.rotate();
  await scene.arrived();
  proxy.cut();
  await scene.rotate();
  await scene.arrived();
}

describe.concurrent('credentials and addresses', () => {
  test("a Pod's token is read again when it is replaced", async (context) => {
    const scene = await stage(cluster, context);
    const proxy = await scene.tcpProxy();
    const [first, second] = await Promise.all([1, 2].map(() => cluster.identity(UPSTREAM_PERMISSIONS)));
    const dir = tempDir();
    writeFileSync(join(dir, 'ca.crt'), cluster.ca.cert);
    writeFileSync(join(dir, 'token'), first.token);
    const env = {
      KUBERNETES_SERVICE_HOST: '127.0.0.1',
      KUBERNETES_SERVICE_PORT: String(proxy.port),
      CAINJECTOR_SERVICE_ACCOUNT_DIR: dir,
    };
    const controller = await scene.start({ kubeconfig: null }, { env });
    replaceFile(join(dir, 'token'), second.token);
    await revoke(first);
    await expectAllToWork(scene, proxy);
    expect(complaints(controller)).toEqual([]);
  });

  test("a plugin's token is asked for again when it is revoked, once for all watches", async (context) => {
    const scene = await stage(cluster, context, 20);
    const proxy = await scene.tcpProxy();
    const first = await cluster.identity(UPSTREAM_PERMISSIONS);
    const { user, give, runs } = plugin();
    const expirationTimestamp = '2999-01-01T00:00:00Z';
    give({ token: first.token, expirationTimestamp });
    const controller = await scene.start({
      kubeconfig: cluster.writeKubeconfig({ user, cluster: { server: proxy.url } }),
    });
    give({ token: cluster.controller.token, expirationTimestamp });
    await revoke(first);
    proxy.cut();
    await expectAllToWork(scene, proxy);
    expect(runs()).toBe(2);
    expect(controller.lines('Unauthorized')).toEqual([]);
  });

  test("a plugin's expired certificate is replaced, though the plugin fails at first", async (context) => {
    const scene = await stage(cluster, context);
    const proxy = await scene.tcpProxy();
    const { user, give, spoil } = plugin();
    const issue = async (notAfter?) => {
      const issued = await cluster.ca.issue({ name: cluster.controller.user, notAfter });
      give({ clientCertificateData: issued.cert, clientKeyData: issued.key, expirationTimestamp: issued.notAfter });
      return issued;
    };
    const first = await issue(10);
    const kubeconfig = cluster.writeKubeconfig({ user, cluster: { server: proxy.url } });
    const controller = await scene.launch({ kubeconfig }, { ready: false });
    await controller.waitForLog('Started');
    spoil('token: top-secret');
    await expiry(first);
    await scene.rotate();
    await controller.waitForLog('the credential plugin failed');
    await issue();
    await scene.arrived();
    await expectAllToWork(scene, proxy);
    expect(controller.output).not.toContain('top-secret');
  });

  test('a client certificate in files is read again when it expires', async (context) => {
    const scene = await stage(cluster, context);
    const proxy = await scene.tcpProxy();
    const file = join(tempDir(), 'client.pem');
    const issue = async (notAfter?) => {
      const issued = await cluster.ca.issue({ name: cluster.controller.user, notAfter });
      replaceFile(file, issued.cert + issued.key);
      return issued;
    };
    const first = await issue(10);
    const user = { 'client-certificate': file, 'client-key': file };
    const kubeconfig = cluster.writeKubeconfig({ user, cluster: { server: proxy.url } });
    const controller = await scene.launch({ kubeconfig }, { ready: false });
    await controller.waitForLog('Started');
    await issue();
    await expiry(first);
    await expectAllToWork(scene, proxy);
    expect(complaints(controller)).toEqual([]);
  });

  test('a proxy that never answers is outlasted', async (context) => {
    const scene = await stage(cluster, context);
    const tunnel = scene.own(await startTunnel(cluster, 'http'));
    const url = new URL(tunnel.url);
    const proxy = await scene.tcpProxy({ port: Number(url.port) });
    url.port = proxy.port;
    proxy.blackHole();
    const kubeconfig = cluster.writeKubeconfig({ cluster: { 'proxy-url': url.href } });
    const controller = await scene.launch({ kubeconfig }, { ready: false });
    await controller.waitFor(() => proxy.attempts.length > 1);
    proxy.restore();
    await scene.arrived();
  });

  for (const scheme of ['http', 'socks5']) {
    test(`a proxy-url with ${scheme}:// and a password carries everything`, async (context) => {
      const scene = await stage(cluster, context);
      const tunnel = scene.own(await startTunnel(cluster, scheme));
      // Nothing listens there: only the tunnel leads to the API server.
      const server = `localhost:${await freePort()}`;
      const entry = { server: `https://${server}`, 'proxy-url': tunnel.url };
      await scene.start({ kubeconfig: cluster.writeKubeconfig({ cluster: entry }) });
      await expectAllToWork(scene, tunnel);
      expect(new Set(tunnel.destinations)).toEqual(new Set([server]));
    });

    test(`a password that a ${scheme} proxy rejects is not logged`, async (context) => {
      const scene = await stage(cluster, context);
      const url = new URL(scene.own(await startTunnel(cluster, scheme)).url);
      url.password = 'top-secret';
      const kubeconfig = cluster.writeKubeconfig({ cluster: { 'proxy-url': url.href } });
      const controller = await scene.launch({ kubeconfig }, { ready: false, args: ['--v=9'] });
      expect(await controller.waitForLog('cannot reach')).toMatch(/407|Authentication/);
      expect(controller.output).not.toContain('top-secret');
    });
  }

  test('an API server at an IPv6 address is used', async (context) => {
    const scene = await stage(cluster, context);
    const gateway = await scene.httpProxy();
    const proxy = await scene.tcpProxy({ host: '::1', port: gateway.port });
    await scene.start(proxy);
    await expectAllToWork(scene, proxy);
    expect(gateway.calls[0].headers[':authority']).toBe(`[::1]:${proxy.port}`);
  });

  test('permissions that are withdrawn are reported, and picked up when they are given back', async (context) => {
    const scene = await stage(cluster, context);
    const proxy = await scene.tcpProxy();
    const { token, setPermissions } = await cluster.identity(UPSTREAM_PERMISSIONS);
    const kubeconfig = cluster.writeKubeconfig({ user: { token }, cluster: { server: proxy.url } });
    const controller = await scene.start({ kubeconfig });
    const injected = scene.ca;
    await setPermissions({});
    // The API server checks a watch only when it starts.
    proxy.cut();
    await controller.waitForLog('SourceForbidden');
    await controller.waitForPass(async () =>
      expect((await controller.probe('/readyz')).body).toContain('Grant get, list'),
    );
    await scene.rotate();
    await waitForBundle(cluster.api, scene.targets[0], [injected]);
    await setPermissions(UPSTREAM_PERMISSIONS);
    await scene.arrived();
    await controller.waitUntilReady();
  });
});

describe('Certificates', () => {
  async function issue(source) {
    const ca = await makeCa();
    await cluster.api.apply(certificateSecret(source, ca.cert));
    await cluster.api.apply(source);
    return ca;
  }

  test('their CRD is picked up within 10 s when it is removed and installed again', async (context) => {
    const scene = await stage(cluster, context);
    const source = certificate();
    await installCrd(cluster.api, certificateCrd());
    const first = await issue(source);
    const target = await scene.addTarget(fromCertificate(source));
    const controller = await scene.start();
    await waitForBundle(cluster.api, target, [first]);

    await cluster.api.delete(certificateCrd());
    await controller.waitForLog('is not installed');
    await waitForBundle(cluster.api, target, [first]);
    await installCrd(cluster.api, certificateCrd());
    await waitForBundle(cluster.api, target, [await issue(source)], { timeout: 10_000 });
  });

  for (const [what, interference] of Object.entries({ fail: failWith(503), hang: holdBack })) {
    test(`Secret sources work while lists of Certificates ${what}`, async (context) => {
      const scene = await stage(cluster, context);
      const source = certificate();
      await installCrd(cluster.api, certificateCrd());
      const target = await scene.addTarget(fromCertificate(source));
      const proxy = await scene.httpProxy();
      const fault = proxy.plant(about('certificates'), interference);
      const controller = await scene.start(proxy);
      await controller.waitFor(() => fault.hits.length > 0);
      await scene.rotate();
      await scene.arrived();
      const ca = await issue(source);
      fault.lift();
      await waitForBundle(cluster.api, target, [ca]);
    });
  }

  test('Secret sources work while RBAC denies Certificates', async (context) => {
    const scene = await stage(cluster, context);
    const source = certificate();
    await installCrd(cluster.api, certificateCrd());
    const target = await scene.addTarget(fromCertificate(source));
    const identity = await cluster.identity({ rules: [...TARGET_RULES, rule('', ['secrets'], READ)] });
    await scene.start(identity);
    await waitForEvent(cluster.api, target, 'SourceForbidden');
    const ca = await issue(source);
    await identity.setPermissions(UPSTREAM_PERMISSIONS);
    await waitForBundle(cluster.api, target, [ca]);
  });
});
