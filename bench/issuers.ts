// Whoever issues Certificates in a scenario: our program, or cert-manager's three.
import { installCertificateCrds } from '../harness/certificate-crds.ts';
import type { Api } from '../harness/index.ts';
import { installRequestCrds, installWebhook } from '../harness/requests.ts';
import { installCertManagerCrds, startCertManager } from './cert-manager.ts';
import type { CertManager, Options } from './options.ts';
import { inTurn } from './parallel.ts';
import type { Row, Unit } from './rows.ts';
import { EVERYTHING, peakRssOf, withTestbed, type Contender, type Testbed } from './testbed.ts';

export interface Running {
  /** The `performance.now()` before the start of the process that issues. */
  startedAt: number;
  /** Where that process has its metrics. */
  metricsUrl: string;
  pids: number[];
}

export interface Issuer {
  name: 'ours' | 'cert-manager';
  installCrds(api: Api): Promise<unknown>;
  /** Runs it for as long as `use` takes. By default it goes straight to the API server. */
  run<T>(testbed: Testbed, use: (running: Running) => Promise<T>, kubeconfig?: string): Promise<T>;
}

export function ourIssuer(ours: Contender, ...flags: string[]): Issuer {
  const args = ['--enable-certificate-issuer', ...flags];
  return {
    name: 'ours',
    installCrds: installCertificateCrds,
    run: (testbed, use, kubeconfig = testbed.cluster.controller.kubeconfig) =>
      testbed.run(ours, { args, kubeconfig }, ({ startedAt, url, pid }) =>
        use({ startedAt, metricsUrl: `${url}/metrics`, pids: [pid] }),
      ),
  };
}

export function withRequests(ours: Contender, ...flags: string[]): Issuer {
  return {
    name: 'ours',
    installCrds: (api) => Promise.all([installCertificateCrds(api), installRequestCrds(api)]),
    async run(testbed, use) {
      const webhook = await installWebhook(testbed.cluster.api);
      return ourIssuer(ours, '--enable-certificate-requests', ...webhook, ...flags).run(testbed, use);
    },
  };
}

export function theirIssuer(certManager: CertManager): Issuer {
  return {
    name: 'cert-manager',
    installCrds: (api) => installCertManagerCrds(api, certManager),
    async run({ cluster }, use, kubeconfig = cluster.controller.kubeconfig) {
      const { programs, ...running } = await startCertManager(cluster, certManager, kubeconfig);
      const ended = programs.map(async (program) => {
        await program.exited;
        throw new Error(`${program.commandLine} ended:\n${program.tail()}`);
      });
      try {
        return await Promise.race([use({ ...running, pids: programs.map(({ pid }) => pid) }), ...ended]);
      } finally {
        await Promise.all(programs.map((program) => program.kill()));
      }
    },
  };
}

/** Gives `use` a fresh control plane with this issuer's CRDs. */
export function withCrdsOf<T>({ installCrds }: Issuer, use: (testbed: Testbed) => Promise<T>): Promise<T> {
  return withTestbed(use, { permissions: EVERYTHING, installCrds });
}

export const totalPeakRss = ({ pids }: Running): number => pids.reduce((sum, pid) => sum + peakRssOf(pid), 0);

/**
 * Measures cert-manager, if there is one, and us, in turns. Returns what makes a row of one figure; it has
 * cert-manager's beside ours where that was measured.
 */
export async function compare<Key extends string>(
  { ours, certManager, rounds }: Options,
  measure: (issuer: Issuer) => Promise<Partial<Record<Key, number>>>,
  ...flags: string[]
): Promise<(key: Key, measure: string, unit: Unit, target?: Partial<Row>) => Row> {
  const results = await inTurn(rounds, async () => ({
    their: certManager && (await measure(theirIssuer(certManager))),
    our: await measure(ourIssuer(ours, ...flags)),
  }));
  return (key, measure, unit, target) => {
    const samples = results.flatMap(({ their }) => their?.[key] ?? []);
    const against = samples.length > 0 ? { label: 'cert-manager', samples } : undefined;
    return { measure, unit, ours: results.flatMap(({ our }) => our[key] ?? []), against, ...target };
  };
}
