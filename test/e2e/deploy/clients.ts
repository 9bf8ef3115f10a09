// Helm and kubectl, as a user runs them.
import { join } from 'node:path';
import { isolatedEnv, ROOT, runOk, tool, type TestCluster } from '../../../harness/vitest.ts';

export const CHART = join(ROOT, 'charts/cainjector');

async function client(name: 'helm' | 'kubectl', args: string[], cluster?: TestCluster, input?: string) {
  return runOk(await tool(name), args, { env: { ...isolatedEnv(), KUBECONFIG: cluster?.admin.kubeconfig }, input });
}

export const kubectl = (cluster: TestCluster, ...args: string[]) => client('kubectl', args, cluster);

export const helm = (cluster: TestCluster | undefined, args: string[], values?: object) =>
  client('helm', values ? [...args, '--values=-'] : args, cluster, JSON.stringify(values));

/** The flag that docs/install.md gives for applying our CRDs on Kubernetes 1.29. */
export async function validationFlag(cluster: TestCluster) {
  const minor = await cluster.api.minorVersion();
  return `--validate=${minor < 30 ? 'warn' : 'strict'}`;
}

export const applyKustomization = async (cluster: TestCluster, directory: string) =>
  kubectl(cluster, 'apply', await validationFlag(cluster), '--kustomize', directory);
