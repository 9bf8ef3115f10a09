// `check` beside the API server, which calls a real server of each shape with each of its clients.
import { once } from 'node:events';
import { createServer } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import {
  admissionCall,
  apiService,
  conversionCrd,
  eventually,
  installCrd,
  type KubeObject,
  makeCa,
  uniqueName,
  useCluster,
  validatingWebhook,
  type WebhookServer,
} from '../../../harness/vitest.ts';
import { offerTo } from '../../../src/diagnose/tls/offer.ts';
import { serveShape, SHAPES } from './shapes.ts';
import { findingsOf, verdictsOf } from './verdicts.ts';

const cluster = useCluster();
const ca = await makeCa();

interface Client {
  /** Makes an object that has the API server call the server. */
  create(server: WebhookServer, labels: Record<string, string>): Promise<KubeObject>;
  /** `accepted`, or the API server's error. */
  call(object: KubeObject): Promise<string>;
}

const admit = (object: KubeObject): Promise<string> =>
  eventually(() =>
    admissionCall(cluster.api, object).then(
      () => 'accepted',
      ({ message }: Error) => message.includes('failed calling webhook') && message,
    ),
  );
const webhook = (clientConfig: KubeObject, labels = {}): Promise<KubeObject> =>
  cluster.api.create(validatingWebhook({ clientConfig, labels, caBundle: ca.cert, intercept: true }));

const CLIENTS: Record<string, Client> = {
  admission: { create: ({ clientConfig }, labels) => webhook(clientConfig, labels), call: admit },
  loopback: {
    create: ({ address, port }, labels) => webhook({ url: `https://${address}:${port}/` }, labels),
    call: admit,
  },
  conversion: {
    create: ({ clientConfig }, labels) =>
      installCrd(cluster.api, conversionCrd({ clientConfig, labels, caBundle: ca.cert })),
    call({ spec: { group } }) {
      const body = { apiVersion: `${group}/v2`, kind: 'Widget', metadata: { name: uniqueName() } };
      return eventually(() =>
        cluster.api.request('POST', `/apis/${group}/v2/namespaces/default/widgets`, { body }).then(
          () => 'accepted',
          ({ message }: Error) => message.includes('conversion webhook') && message,
        ),
      );
    },
  },
  aggregated: {
    create: ({ clientConfig }, labels) => cluster.api.create(apiService({ clientConfig, labels, caBundle: ca.cert })),
    call: (object) =>
      eventually(async () => {
        const [{ status, message }] = (await cluster.api.get(object)).status.conditions;
        if (status === 'False') return message;
        await cluster.api.request('GET', `/apis/${object.spec.group}/v1/greetings`);
        return 'accepted';
      }),
  },
};

/** A Service and its address, with nothing listening there yet. */
async function vacantService(): Promise<WebhookServer> {
  const server = await cluster.startWebhook();
  await server.stop();
  return server;
}

interface Result {
  theirs: string;
  ours: string[];
  message: string;
}

/** Both verdicts on each shape, and how many servers `check` counts as verified. */
async function compare(client: Client, names: string[]): Promise<{ results: Map<string, Result>; verified: number }> {
  const { data } = await cluster.api.request(
    'GET',
    '/api/v1/namespaces/kube-system/configmaps/extension-apiserver-authentication',
  );
  const labels = { shapes: uniqueName() };
  const calls: { name: string; object: KubeObject; theirs: string }[] = [];
  const start = async (name: string): Promise<void> => {
    const shape = SHAPES[name];
    const server = await vacantService();
    const { algorithm } = shape;
    const leaf = await ca.issue({ hosts: [...server.hosts, server.address], algorithm });
    const { address, port } = server;
    onTestFinished(
      (await serveShape(shape, leaf, { address, port, clientCa: data['requestheader-client-ca-file'] })).stop,
    );
    const object = await client.create(server, labels);
    onTestFinished(async () => void (await cluster.api.delete(object)));
    calls.push({ name, object, theirs: await client.call(object) });
  };
  await Promise.all(names.map(start));
  const args = ['check', '-l', `shapes=${labels.shapes}`, '--dial-timeout=30s'];
  const findings = findingsOf(await cluster.run([...args, '-ojson']));
  const results = calls.map(({ name, object, theirs }): [string, Result] => {
    // The aggregator's own verdict would hide a wrong one of ours.
    const own = findings.filter((each) => each.name === object.metadata.name && each.code !== 'APIServiceUnavailable');
    return [name, { theirs, ours: verdictsOf(own), message: own.map(({ message }) => message).join(' ') }];
  });
  const [, verified] = /verified (\d+) of/.exec((await cluster.run(args)).stdout)!;
  return { results: new Map(results), verified: Number(verified) };
}

/** What `check` says of a shape that the API server cannot call, where that is not `TLSMismatch`. */
function refusalOf(client: string, name: string): string {
  if (!name.includes('client certificate')) return 'error TLSMismatch';
  return `${client === 'conversion' ? 'error' : 'warning'} ClientCertificateRequired`;
}

const ALL = Object.keys(SHAPES).filter((name) => name !== 'hangs up');
/** The clients share Go's TLS, so a few of its shapes will do. They differ in ALPN and in their own certificate. */
const SOME = ALL.filter((name) => /HTTP|ALPN|protocol|client certificate|^AES128|^X448|TLS 1.1/.test(name));

test.for([
  ['admission', ALL],
  ['loopback', SOME],
  ['conversion', SOME],
  ['aggregated', SOME],
] as const)('agrees with the %s client on every shape', { timeout: 180_000 }, async ([client, names]) => {
  const { results, verified } = await compare(CLIENTS[client], names);
  for (const [name, { theirs, ours, message }] of results)
    expect.soft(ours, `${name}: ${theirs}; ${message}`).toEqual(theirs === 'accepted' ? [] : [refusalOf(client, name)]);
  const accepted = [...results].filter(([, { theirs }]) => theirs === 'accepted').map(([name]) => name);
  expect(verified).toBe(accepted.length);
  // Agreement would be worth little if nearly all went one way.
  expect(Math.min(accepted.length, names.length - accepted.length)).toBeGreaterThan(names.length / 5);
  const hasHttp2 = client === 'aggregated' || (client === 'loopback' && (await cluster.api.minorVersion()) >= 30);
  expect(accepted.includes('HTTP/2 only')).toBe(hasHttp2);
  expect(accepted.includes('a required client certificate')).toBe(client === 'aggregated');
  if (client !== 'admission') return;
  for (const [name, cause] of Object.entries({
    'HTTP/2 only': 'speaks only HTTP/2',
    'HTTP/2 with no ALPN': 'speaks only HTTP/2',
    'TLS 1.1 only': 'takes only TLS 1.1',
    'ECDHE-ECDSA-AES256-SHA384': 'the cipher suite ECDHE-ECDSA-AES256-SHA384',
    X448: 'the key exchange X448',
    'signs with SHA-224': 'signature algorithm',
  }))
    expect.soft(results.get(name)?.message).toContain(cause);
});

// It is served alone, since a server has only a fifth of a second to hang up before we do.
test('a server that hangs up after the handshake is not verified', async () => {
  const { results, verified } = await compare(CLIENTS.admission, ['hangs up']);
  expect(results.get('hangs up')).toMatchObject({ ours: ['warning Unreachable'] });
  expect(results.get('hangs up')?.theirs).not.toBe('accepted');
  expect(verified).toBe(0);
});

/** The lists in a ClientHello, as sorted hex. */
function listsIn(record: Buffer): Record<string, string[]> {
  const words = (bytes: Buffer): string[] => bytes.toString('hex').match(/..../g)!.sort();
  let at = 44 + record[43];
  const ciphers = record.subarray(at + 2, (at += 2 + record.readUInt16BE(at)));
  const extensions = new Map<number, Buffer>();
  for (at += 3 + record[at]; at < record.length;)
    extensions.set(record.readUInt16BE(at), record.subarray(at + 4, (at += 4 + record.readUInt16BE(at + 2))));
  return {
    // 00ff is no cipher suite: OpenSSL says with it what Go says with an extension.
    ciphers: words(ciphers).filter((cipher) => cipher !== '00ff'),
    groups: words(extensions.get(10)!.subarray(2)),
    signatures: words(extensions.get(13)!.subarray(2)),
    protocols: [extensions.get(16)!.toString('hex')],
    versions: words(extensions.get(43)!.subarray(1)),
  };
}

test("its ClientHello offers what the API server's does, less what this Node lacks", async () => {
  const { address, port, clientConfig } = await vacantService();
  const hellos: Buffer[] = [];
  const server = createServer((socket) => socket.once('data', (hello) => (hellos.push(hello), socket.destroy())));
  await once(server.listen(port, address), 'listening');
  onTestFinished(() => void server.close());
  const object = await webhook(clientConfig);
  await admit(object);
  await cluster.run(['check', `vwc/${object.metadata.name}`]);
  const [theirs, ours] = [hellos[0], hellos.at(-1)!].map(listsIn);
  expect(hellos.length).toBeGreaterThan(1);
  expect(theirs.groups).toHaveLength(
    offerTo({ role: 'admission webhook', host: '' }, await cluster.api.minorVersion()).groups.length,
  );
  // ML-KEM and ML-DSA need OpenSSL 3.5, and 3DES is in few builds of it.
  const mayLack = /^(?:11e[b-d]|090[4-6]|c012|000a)$/;
  for (const [list, values] of Object.entries(theirs))
    expect(ours[list], list).toEqual(values.filter((value) => ours[list].includes(value) || !mayLack.test(value)));
});
