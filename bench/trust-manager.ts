// trust-manager on a local control plane.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { freePort, makeLeaf, Program, tempDir } from '../harness/index.ts';
import type { Testbed } from './testbed.ts';

/** Where Bundles have their sources. */
export const TRUST = 'default';

/** Runs it for as long as `use` takes. Its webhook listens on every address, so call this only in the network namespace. */
export async function withTrustManager<T>(
  executable: string,
  testbed: Testbed,
  use: (pid: number) => Promise<T>,
): Promise<T> {
  const [directory, { cert, key }, probes] = [tempDir(), await makeLeaf(), await freePort()];
  writeFileSync(join(directory, 'tls.crt'), cert);
  writeFileSync(join(directory, 'tls.key'), key);
  const args = [
    `--trust-namespace=${TRUST}`,
    '--leader-elect=false',
    `--webhook-certificate-dir=${directory}`,
    `--readiness-probe-port=${probes}`,
    `--metrics-port=${await freePort()}`,
    `--webhook-port=${await freePort()}`,
  ];
  const program = new Program(args, { executable, env: { KUBECONFIG: testbed.cluster.controller.kubeconfig } });
  try {
    await program.waitFor(async () => (await fetch(`http://127.0.0.1:${probes}/readyz`)).ok, { what: 'trust-manager' });
    await testbed.quiet();
    return await use(program.pid);
  } finally {
    await program.kill();
  }
}
