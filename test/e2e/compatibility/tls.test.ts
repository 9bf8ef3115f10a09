// `cainjector/tls` keeps its name, its export and its options.
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { connect, createServer } from 'node:tls';
import { expect, onTestFinished, test } from 'vitest';
import { eventually, makeCa, ROOT, tempDir } from '../../../harness/vitest.ts';

const { watchCertificate } = createRequire(ROOT)('cainjector/tls');

test('watchCertificate tells onError why it waits, and then serves tls.crt and tls.key', async () => {
  const [ca, directory, server] = [await makeCa(), tempDir(), createServer((socket) => socket.end())];
  const watching = new AbortController();
  onTestFinished(() => (watching.abort(), void server.close()));
  const errors: Error[] = [];
  const loaded = watchCertificate(server, directory, { signal: watching.signal, onError: (e) => errors.push(e) });
  await eventually(() => errors[0]);

  const leaf = await ca.issue({ hosts: ['127.0.0.1'] });
  writeFileSync(join(directory, 'tls.crt'), leaf.cert);
  writeFileSync(join(directory, 'tls.key'), leaf.key);
  await loaded;
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const socket = connect({ host: '127.0.0.1', port: (server.address() as AddressInfo).port, ca: ca.cert });
  onTestFinished(() => void socket.destroy());
  await once(socket, 'secureConnect');
  expect(socket.getPeerX509Certificate()!.fingerprint256).toBe(leaf.x509.fingerprint256);
});

test('watchCertificate rejects when its signal aborts first', async () => {
  const options = { signal: AbortSignal.abort(new Error('given up')), onError() {} };
  await expect(watchCertificate(createServer(), tempDir(), options)).rejects.toThrow('given up');
});
