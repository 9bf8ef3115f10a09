// A signer that is one file and one line gets the whole lifecycle: its new root is trusted before it is served.
import { createServer } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { beforeEach, expect, onTestFinished, test } from 'vitest';
import { listen } from '../../../harness/faults/listen.ts';
import {
  der,
  type Draft,
  draftCa,
  EXTENSIONS,
  keyOf,
  sequence,
  signDraft,
  toPem,
} from '../../../harness/raw-certificates.ts';
import { eventually, type KubeObject, ROOT } from '../../../harness/vitest.ts';
import { conditionOf, NO_OVERLAP, ON, renew, Tenant, useIssuerCluster } from './objects.ts';
import { servingIn } from './serving.ts';

const cluster = useIssuerCluster();
const REMOTE = { issuerRef: { name: 'remote' } };
let tenant: Tenant;
const { webhook, withTraffic, denyInjection } = servingIn(cluster, () => tenant);

function rootNamed(name: string, index: number) {
  const draft = draftCa(name, { key: keyOf('P-256', index) });
  return { draft, pem: toPem(signDraft(draft)) };
}

/** For each key it is first pending, then fails once, and then signs under its present root. */
class RemoteCa {
  root = rootNamed('first', 0);
  /** How often it was asked for each key. */
  readonly asked = new Map<string, number>();
  hold = false;
  forAnotherKey = false;

  answer({ publicKey, hosts }: KubeObject): [number, string] {
    const times = (this.asked.get(publicKey) ?? 0) + 1;
    this.asked.set(publicKey, times);
    if (this.hold || times === 1) return [202, 'It awaits approval.'];
    if (times === 2) return [503, 'The CA is sealed.'];
    const names = { id: EXTENSIONS.altNames, critical: true, value: sequence(...hosts.map((host) => der(0x82, host))) };
    const key = this.forAnotherKey ? keyOf('P-256', 9) : { ...keyOf('P-256'), spki: Buffer.from(publicKey, 'base64') };
    const leaf: Draft = draftCa('', { key, subject: sequence(), extensions: [names] });
    return [200, toPem(signDraft(leaf, this.root.draft)) + this.root.pem];
  }
}

let remote: RemoteCa;

const start = () =>
  cluster.startController([ON, NO_OVERLAP, `--namespace=${tenant.name}`], {
    executable: join(import.meta.dirname, 'slow-signer.ts'),
    env: { NODE_OPTIONS: `--import=${join(ROOT, 'node_modules/tsx/dist/loader.mjs')}` },
  });

beforeEach(async () => {
  tenant = await Tenant.create(cluster.api);
  remote = new RemoteCa();
  const server = await listen(
    createServer(async (request, response) => {
      const [status, text] = remote.answer((await json(request)) as KubeObject);
      response.writeHead(status).end(text);
    }),
  );
  onTestFinished(() => server.stop());
  await tenant.issuer('remote', { vault: { server: `http://${server.authority}`, path: 'unused', auth: {} } });
});

test('no call fails while it is slow, fails and changes its root, nor when the controller is killed meanwhile', async () => {
  const controller = await start();
  const web = await webhook('web', REMOTE, 500);
  const first = await tenant.issued(web.certificate);
  await withTraffic([web], async () => {
    remote.hold = true;
    await renew(cluster.api, web.certificate);
    await eventually(() => remote.asked.size === 2);
    expect((await tenant.issued(web.certificate)).cert).toBe(first.cert);
    remote.hold = false;
    const second = await tenant.reissued(web.certificate, first);
    expect(second.ca).toBe(first.ca);

    const allow = await denyInjection();
    remote.root = rootNamed('second', 1);
    await renew(cluster.api, web.certificate);
    await tenant.has(web.certificate, 'AwaitingTrust', 'Issuing');
    expect(await tenant.read(web.certificate)).toMatchObject({ cert: second.cert, roots: { length: 2 } });
    await controller.kill();
    await allow();
    await start();
    const third = await tenant.reissued(web.certificate, second);
    expect(third.leaf.issuer).toBe('CN=second');
    await eventually(() => web.loaded.size === 3);
  });
  expect(remote.asked.size, 'one key for each certificate').toBe(3);
});

test('its wait and its failure show in the status, and a certificate for another key is refused', async () => {
  await start();
  remote.hold = true;
  const certificate = await tenant.certificate('web', REMOTE);
  const waiting = await tenant.has(certificate, 'Pending', 'Issuing');
  expect(conditionOf(waiting, 'Issuing')).toMatchObject({ status: 'True', message: 'It awaits approval.' });
  Object.assign(remote, { hold: false, forAnotherKey: true });
  await eventually(async () => (await tenant.refused(certificate, 'CannotSign')).includes('another key'));
  expect(await cluster.api.find(tenant.secretRef('web-tls'))).toBeUndefined();
});
