// etcd reads its certificate for each handshake, and the CAs that it trusts only when it starts.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { configMap, eventually, ref } from '../../harness/index.ts';
import { create } from './certificates.ts';
import { Scene, SLOW } from './scene.ts';
import { etcdImage } from './settings.ts';
import { podServing } from './webhook.ts';

const ECDSA = { privateKey: { algorithm: 'ECDSA' } };

test('etcd with mutual TLS fails no request through two renewals of its CA, and nothing is restarted', async (context) => {
  const scene = await Scene.open(context);
  await scene.install({ certificateIssuer: { enabled: true }, targets: { selector: '' } });
  const meta = (name: string) => ({ name, namespace: scene.name });
  await create(scene, 'Issuer', 'self', { selfSigned: {} });
  await create(scene, 'Issuer', 'ca', { ca: { secretName: 'ca' } });
  const schedule = { duration: '1h', renewBefore: '57m' };
  const ca = { ...ECDSA, ...schedule, secretName: 'ca', commonName: 'ca', isCA: true, issuerRef: { name: 'self' } };
  await create(scene, 'Certificate', 'ca', ca);
  for (const name of ['etcd', 'reload', 'never']) {
    const usages = ['digital signature', 'server auth', 'client auth'];
    const spec = { ...ECDSA, secretName: name, dnsNames: [name], usages, issuerRef: { name: 'ca' } };
    await create(scene, 'Certificate', name, spec);
  }
  await scene.kubectl('wait', '--for=condition=Ready', 'certificate', '--all', `--timeout=${SLOW.timeout}ms`);
  const script = readFileSync(join(import.meta.dirname, 'etcd-client.mjs'), 'utf8');
  await scene.api.create(configMap({ 'client.mjs': script }, meta('server')));

  const run = async (name: string, container: object) => {
    const spec = podServing(name);
    spec.securityContext.runAsUser = 65532;
    spec.volumes.push({ name: 'data', emptyDir: {} });
    spec.containers[0].volumeMounts.push({ name: 'data', mountPath: '/data' });
    Object.assign(spec.containers[0], container);
    await scene.api.create({ ...ref('Pod'), metadata: meta(name), spec: { ...spec, restartPolicy: 'Never' } });
    await scene.kubectl('wait', '--for=condition=Ready', `pod/${name}`, `--timeout=${SLOW.timeout}ms`);
    return (await scene.api.get(ref('Pod', name, scene.name))).status.podIP;
  };
  const address = await run('etcd', {
    image: etcdImage().name,
    command: [
      ...['/usr/local/bin/etcd', '--data-dir=/data/etcd', '--client-cert-auth', '--trusted-ca-file=/tls/ca.crt'],
      ...['--cert-file=/tls/tls.crt', '--key-file=/tls/tls.key', '--listen-metrics-urls=http://0.0.0.0:2381'],
      ...['--listen-client-urls=https://0.0.0.0:2379', '--advertise-client-urls=https://etcd:2379'],
    ],
    readinessProbe: { httpGet: { port: 2381, path: '/health' }, periodSeconds: 2, timeoutSeconds: 30 },
  });
  const clients = ['reload', 'never'];
  for (const name of clients)
    await run(name, { command: ['/nodejs/bin/node', '/server/client.mjs', address, name], readinessProbe: undefined });

  const linesOf = async (name: string) => (await scene.kubectl('logs', name)).trim().split('\n');
  const seen = (lines: string[], column: number) => new Set(lines.map((line) => line.split(' ')[column])).size;
  const logs = await eventually(
    async () => {
      const [reload, never] = await Promise.all(clients.map(linesOf));
      const hasFailed = [...reload, ...never].some((line) => line.startsWith('failed'));
      return (hasFailed || Math.min(seen(reload, 1), seen(reload, 2), seen(never, 1)) >= 3) && [...reload, ...never];
    },
    { timeout: 900_000, interval: 5000, what: 'each Pod to have met the second renewal' },
  );
  console.log(`${logs.length} requests`);
  expect(logs.filter((line) => !line.startsWith('200 '))).toEqual([]);
});
