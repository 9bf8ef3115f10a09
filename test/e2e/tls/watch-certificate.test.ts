// `cainjector/tls` as it is built, and the webhook of docs/node-webhook.md.
import { once } from 'node:events';
import { mkdirSync, readFileSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import * as http from 'node:http';
import * as http2 from 'node:http2';
import * as https from 'node:https';
import { join } from 'node:path';
import * as tls from 'node:tls';
import { describe, expect, onTestFinished, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import {
  configMap,
  eventually,
  freePort,
  makeCa,
  namespace,
  Process,
  ref,
  ROOT,
  run,
  tempDir,
  useCluster,
} from '../../../harness/vitest.ts';

const { watchCertificate } = await import(join(ROOT, 'dist/tls.mjs'));
const ca = await makeCa();
const pair = (name: string, options = {}) => ca.issue({ name, hosts: ['127.0.0.1'], ...options });
const [first, second, third] = await Promise.all(['first', 'second', 'third'].map((name) => pair(name)));

/** Updates a directory as a kubelet does: by swapping the link `..data`, and removing what it led to. */
function secretVolume(directory = tempDir()) {
  let generation = 0;
  function write({ cert, key }) {
    const name = `..${++generation}`;
    mkdirSync(join(directory, name), { recursive: true });
    writeFileSync(join(directory, name, 'tls.crt'), cert);
    writeFileSync(join(directory, name, 'tls.key'), key);
    symlinkSync(name, join(directory, '..data_tmp'));
    renameSync(join(directory, '..data_tmp'), join(directory, '..data'));
    if (generation > 1) return rmSync(join(directory, `..${generation - 1}`), { recursive: true });
    for (const file of ['tls.crt', 'tls.key']) symlinkSync(join('..data', file), join(directory, file));
  }
  return { directory, write };
}

async function handshake(port: number, options: tls.ConnectionOptions = {}) {
  const socket = tls.connect({ host: '127.0.0.1', port, ca: ca.cert, ...options });
  try {
    await once(socket, 'secureConnect');
    return socket.getPeerCertificate();
  } finally {
    socket.destroy();
  }
}

async function serve(directory: string, server: tls.Server = https.createServer()) {
  const stop = new AbortController();
  const errors: string[] = [];
  onTestFinished(() => (stop.abort(), void server.close()));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address();
  const watching = watchCertificate(server, directory, {
    signal: stop.signal,
    onError: ({ message }) => errors.push(message),
  });
  const served = async () => (await handshake(port)).subject.CN;
  const serves = (name: string) => eventually(async () => (await served()) === name, { what: name });
  return { watching, port, errors, stop, served, serves };
}

test.for([
  ['https', () => https.createServer()],
  ['http2', () => http2.createSecureServer()],
  ['tls', () => tls.createServer((socket) => socket.on('error', () => {}).resume())],
] as const)("a %s server follows each of a kubelet's swaps", async ([, create]) => {
  const volume = secretVolume();
  volume.write(first);
  const { watching, served, serves } = await serve(volume.directory, create());
  await watching;
  expect(await served()).toBe('first');
  volume.write(second);
  await serves('second');
  volume.write(third);
  await serves('third');
});

test('unusable files keep the old pair, and each failure is reported once', async () => {
  const volume = secretVolume();
  volume.write(first);
  const { watching, errors, served, serves } = await serve(volume.directory);
  await watching;
  const rsa = await pair('rsa', { algorithm: 'rsa' });
  const broken = [
    { cert: rsa.cert, key: first.key },
    { cert: second.cert, key: '' },
    { cert: second.cert, key: first.key },
    { cert: second.cert + ca.cert.slice(0, 200), key: second.key },
  ];
  for (const [index, files] of broken.entries()) {
    volume.write(files);
    await eventually(() => errors.length > index);
    expect(await served()).toBe('first');
  }
  // A second watcher shows that time has passed for several retries.
  const other = secretVolume();
  other.write(first);
  const clock = await serve(other.directory);
  await clock.watching;
  other.write(second);
  await clock.serves('second');
  expect(errors).toHaveLength(broken.length);
  expect(errors[0]).toMatch(/tls\.crt and .*tls\.key are not .*belongs to another certificate/);
  expect(errors.join()).not.toContain(first.key.split('\n')[1]);

  volume.write({ cert: `\ufeff${rsa.cert}`.replaceAll('\n', '\r\n'), key: rsa.key });
  await serves('rsa');
});

test('it waits for files that are not there yet, unless the signal aborts', async () => {
  const volume = secretVolume(join(tempDir(), 'later'));
  const [patient, aborted] = [await serve(volume.directory), await serve(volume.directory)];
  await eventually(() => patient.errors.length > 0);
  expect(patient.errors[0]).toContain('ENOENT');
  aborted.stop.abort(new Error('gave up'));
  await expect(aborted.watching).rejects.toThrow('gave up');
  volume.write(first);
  await patient.watching;
  expect(await patient.served()).toBe('first');
});

test('after an abort the certificate stays', async () => {
  const volume = secretVolume();
  volume.write(first);
  const [stopped, running] = [await serve(volume.directory), await serve(volume.directory)];
  await Promise.all([stopped.watching, running.watching]);
  stopped.stop.abort();
  for (const [name, files] of Object.entries({ second, third })) {
    volume.write(files);
    await running.serves(name);
  }
  expect(await stopped.served()).toBe('first');
});

test("the server's own TLS options outlast a renewal", async () => {
  const volume = secretVolume();
  volume.write(first);
  const options = { minVersion: 'TLSv1.3', ca: ca.cert, requestCert: true } as const;
  const server = https.createServer(options, (_, response) => response.end());
  const { watching, port, serves } = await serve(volume.directory, server);
  await watching;
  volume.write(second);
  await serves('second');
  await expect(handshake(port, { maxVersion: 'TLSv1.2' })).rejects.toThrow(/version/);
  const call = ({ cert, key }) =>
    once(https.get({ host: '127.0.0.1', port, ca: ca.cert, cert, key, agent: false }), 'response');
  expect((await call(third))[0].statusCode).toBe(200);
  await expect(call(await (await makeCa()).issue())).rejects.toThrow();
});

test('a server without TLS is refused', async () => {
  await expect(watchCertificate(http.createServer(), tempDir())).rejects.toThrow('https.createServer');
});

/** A project that has the package installed. */
function project(files: Record<string, string>): string {
  const directory = tempDir();
  mkdirSync(join(directory, 'node_modules'));
  symlinkSync(ROOT, join(directory, 'node_modules/cainjector'));
  for (const [name, text] of Object.entries(files)) writeFileSync(join(directory, name), text);
  return directory;
}

test('it keeps the process alive until it has a pair, and no longer; by default it warns', async () => {
  const script = `require('cainjector/tls').watchCertificate(require('https').createServer(), 'tls').then(() => console.log('loaded'))`;
  const cwd = project({ 'main.cjs': script });
  const child = new Process(process.execPath, ['main.cjs'], { cwd });
  await child.waitForLog('are not a certificate and its key');
  secretVolume(join(cwd, 'tls')).write(first);
  expect(await child.exited).toMatchObject({ code: 0, stdout: 'loaded\n' });
});

test("it imports nothing but Node's modules", () => {
  const imports = readFileSync(join(ROOT, 'dist/tls.mjs'), 'utf8').match(/(?<=^import .*")[^"]+(?=";$)/gm)!;
  expect(imports.filter((name) => !name.startsWith('node:'))).toEqual([]);
});

test('its types take the three servers, and refuse a plain one', async () => {
  const cwd = project({
    'main.mts': `
      import * as http from 'node:http';
      import * as http2 from 'node:http2';
      import * as https from 'node:https';
      import * as tls from 'node:tls';
      import { watchCertificate } from 'cainjector/tls';
      for (const server of [https.createServer(), http2.createSecureServer(), tls.createServer()])
        await watchCertificate(server, '/tls', { signal: AbortSignal.abort(), onError: (error) => error.message });
      // @ts-expect-error
      await watchCertificate(http.createServer(), '/tls');`,
  });
  const flags = ['--noEmit', '--strict', '--skipLibCheck', '--module', 'nodenext', '--types', 'node'];
  const tsc = [join(ROOT, 'node_modules/typescript/bin/tsc'), '--typeRoots', join(ROOT, 'node_modules/@types')];
  expect(await run(process.execPath, [...tsc, ...flags, 'main.mts'], { cwd })).toMatchObject({ code: 0, output: '' });
});

describe("the guide's webhook", () => {
  const cluster = useCluster();

  test('is called by the API server, and follows the renewals of issue --dir', async () => {
    const { api } = cluster;
    const guide = readFileSync(join(ROOT, 'docs/node-webhook.md'), 'utf8').split('## A complete webhook')[1];
    const block = (language: string) => guide.split(`\`\`\`${language}\n`)[1].split('```')[0];
    const [service, deployment, configuration] = parseAllDocuments(block('yaml')).map((document) => document.toJS());
    const cwd = project({ 'server.mjs': block('js') });

    // No Pod runs here. The server listens on the cluster IP, and the command writes its directory.
    const port = await freePort();
    service.spec.ports[0].port = configuration.webhooks[0].clientConfig.service.port = port;
    await api.create(namespace('shop'));
    const { spec } = await api.create(service);
    await api.create(deployment);
    await api.create(configuration);
    await api.patch(ref('Namespace', 'default'), { metadata: { labels: { 'example.com/require-owner': 'true' } } });
    await cluster.startController();
    const env = { TLS_DIR: 'tls', HOST: spec.clusterIP, PORT: String(port) };
    const server = cluster.own(new Process(process.execPath, ['server.mjs'], { cwd, env }));

    for (const host of ['one', 'two', 'three']) {
      const args = ['issue', '--secret=shop/owners-tls', '--service=shop/owners', '--dir=tls', `--host=${host}`];
      expect(await cluster.run(args, { cwd })).toMatchObject({ code: 0 });
      const trust = { host: spec.clusterIP, servername: host, ca: readFileSync(join(cwd, 'tls/ca.crt')) };
      await server.waitFor(() => handshake(port, trust));
      await server.waitForPass(() => expect(api.create(configMap())).rejects.toThrow('Add an "owner" label.'));
      await api.create(configMap({}, { labels: { owner: 'shop' } }));
    }
  });
});
