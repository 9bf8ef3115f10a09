// "A webhook on a laptop" in docs/issuer.md, by running its commands.
import { readFileSync, symlinkSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { expect, test } from 'vitest';
import {
  admissionCall,
  caSecret,
  eventsOf,
  eventuallyPasses,
  fromSecret,
  makeCa,
  PROGRAM,
  ROOT,
  startUrlWebhook,
  tempDir,
  toolOrSkip,
  useCluster,
  validatingWebhook,
  waitForBundle,
} from '../../../harness/vitest.ts';
import { servedIn } from './stored.ts';

const cluster = useCluster();
const section = readFileSync(join(ROOT, 'docs/issuer.md'), 'utf8')
  .split(/^## /m)
  .find((part) => part.startsWith('A webhook on a laptop'))!;
const [begin, end] = section.match(/(?<=```sh\n)[^`]*/g)!;

test("the API server calls the laptop, the cluster's injector keeps out, and the laptop's CA leaves at the end", async (context) => {
  const { api } = cluster;
  const [cwd, bin] = [tempDir(), tempDir()];
  symlinkSync(PROGRAM, join(bin, 'cainjector'));
  symlinkSync(await toolOrSkip('kubectl', context), join(bin, 'kubectl'));
  const shell = (script: string) =>
    cluster.spawn(['-ec', script], { executable: 'sh', cwd, env: { PATH: bin + delimiter + process.env.PATH } });

  const ca = await makeCa();
  const deployed = await cluster.startWebhook({ ca });
  const annotations = fromSecret(await api.create(caSecret(ca.cert)));
  const target = await api.create(
    validatingWebhook({ name: 'shop', annotations, clientConfig: deployed.clientConfig, intercept: true }),
  );
  const pointAt = (clientConfig: object) =>
    api.patch(target, [
      { op: 'remove', path: `/webhooks/0/clientConfig/${'url' in clientConfig ? 'service' : 'url'}` },
      ...Object.entries(clientConfig).map(([key, value]) => ({
        op: 'add',
        path: `/webhooks/0/clientConfig/${key}`,
        value,
      })),
    ]);
  await cluster.startController([/--target-selector='(.*?)'/.exec(section)![0].replaceAll("'", '')]);
  await waitForBundle(api, target, [ca]);

  const running = shell(`${begin}wait`);
  await running.waitForLog('holds a certificate');
  const laptop = cluster.own(await startUrlWebhook({ certificate: servedIn(join(cwd, 'certs')) }));
  const atLaptop = { url: `https://localhost:${laptop.port}/` };
  await pointAt(atLaptop);
  await running.waitFor(async () => (await admissionCall(api, target), laptop.calls > 0));

  await running.kill();
  await pointAt(deployed.clientConfig);
  const { code, output } = await shell(end).exited;
  expect(code, output).toBe(0);
  await waitForBundle(api, target, [ca]);
  const before = deployed.calls;
  await eventuallyPasses(
    async () => (await admissionCall(api, target), expect(deployed.calls).toBeGreaterThan(before)),
  );
  const warnings = (await eventsOf(api, target)).filter(({ type }) => type === 'Warning');
  expect(warnings.map(({ message }) => message)).toEqual([]);

  await pointAt(atLaptop);
  await eventuallyPasses(() => expect(admissionCall(api, target)).rejects.toThrow('unknown authority'));
});
