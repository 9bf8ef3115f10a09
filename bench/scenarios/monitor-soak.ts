// The monitor, shaking hands without pause. It judges RSS, since a leak in OpenSSL's memory does not show in the heap.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { createServer, type Server, type TlsOptions } from 'node:tls';
import { makeCa, Metrics, validatingWebhook, type Api, type TestCertificate } from '../../harness/index.ts';
import type { Options } from '../options.ts';
import { range } from '../parallel.ts';
import { progress } from '../progress.ts';
import { figure, type Row, type Section } from '../rows.ts';
import { median } from '../statistics.ts';
import { EVERYTHING, withTestbed, type Injector } from '../testbed.ts';

const SERVERS = 60;
/** A leak of one certificate is about 4.5 KiB. */
const MAX_KIB_A_HANDSHAKE = 0.25;

/** Each takes another path through the monitor's handshake. The last is refused, and so is dialled twice. */
const SETTINGS: TlsOptions[] = [
  { ALPNProtocols: ['http/1.1'] },
  { ALPNProtocols: ['http/1.1'], maxVersion: 'TLSv1.2' },
  { ALPNProtocols: ['http/1.1'], requestCert: true, rejectUnauthorized: false },
  {},
  { ALPNProtocols: ['h2'] },
];

interface Sample {
  /** In MiB. */
  rss: number;
  handshakes: number;
}

/** A webhook on a loopback address of its own, which sends a leaf and two intermediates. */
async function serve(api: Api, root: TestCertificate, index: number): Promise<Server> {
  const address = `127.1.${Math.floor(index / 250)}.${1 + (index % 250)}`;
  const upper = await makeCa({ issuer: root });
  const lower = await makeCa({ issuer: upper });
  const { cert, key } = await lower.issue({ hosts: [address] });
  const settings = { ...SETTINGS[index % SETTINGS.length], cert: cert + lower.cert + upper.cert, key };
  const server = createServer(settings, (socket) => socket.on('error', () => {}).resume());
  await once(server.listen(0, address), 'listening');
  const { port } = server.address() as { port: number };
  await api.create(validatingWebhook({ clientConfig: { url: `https://${address}:${port}/` }, caBundle: root.cert }));
  return server;
}

function rssOf({ pid }: Injector): number {
  return Number(/^VmRSS:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))![1]) / 1024;
}

export function monitorSoak({ ours, sized, soakMinutes }: Options): Promise<Section> {
  const servers: Server[] = [];
  const setting = { args: ['--enable-monitor', '--monitor-interval=1s'] };
  let handshakes = 0;

  async function measure(injector: Injector): Promise<Section> {
    const samples: Sample[] = [];
    for (const second of range(Math.ceil(soakMinutes * 60))) {
      if (second % 60 === 0) progress(`monitor-soak: ${second / 60} of ${soakMinutes} minutes`);
      await sleep(1000);
      samples.push({ rss: rssOf(injector), handshakes });
    }
    const metrics = new Metrics(await (await fetch(`${injector.url}/metrics`)).text());
    const verified = metrics.sum('cainjector_servers', { state: 'verified' });
    if (verified === 0) throw new Error('The monitor verified no server.');
    // The first half lets the heap and the allocator reach their size. Medians take out the garbage collector's saw.
    const sixth = (index: number): Sample => {
      const part = samples.slice((index * samples.length) / 6, ((index + 1) * samples.length) / 6);
      return { rss: median(part.map(({ rss }) => rss)), handshakes: median(part.map((each) => each.handshakes)) };
    };
    const [start, end] = [sixth(3), sixth(5)];
    const growth = (1024 * (end.rss - start.rss)) / (end.handshakes - start.handshakes);
    const rows: Row[] = [
      {
        measure: 'RSS',
        unit: 'MiB',
        ours: [end.rss],
        against: { label: 'after the warm-up', samples: [start.rss] },
        atMost: '1.05',
      },
      { measure: 'RSS gained for each handshake', unit: 'KiB', ours: [growth], limit: MAX_KIB_A_HANDSHAKE },
      { measure: 'peak RSS', unit: 'MiB', ours: [injector.peakRss()] },
    ];
    const run = `${figure(soakMinutes)} minutes, ${figure(handshakes)} handshakes with ${servers.length} servers`;
    return { title: 'Soak of the monitor', rows, notes: [`${run}, of which ${verified} are verified.`] };
  }

  return withTestbed(
    async (testbed) => {
      const root = await makeCa();
      for (const index of range(sized(SERVERS))) servers.push(await serve(testbed.cluster.api, root, index));
      for (const server of servers) server.on('connection', () => handshakes++);
      return testbed.run(ours, setting, measure);
    },
    { permissions: EVERYTHING },
  ).finally(() => servers.forEach((server) => server.close()));
}
