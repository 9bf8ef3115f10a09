import { build } from './program.ts';
import { tool } from './tools/tool.ts';

/** Runs once before the end-to-end tests, so that no test's deadline has to cover a build or a download. */
export default async function setup(): Promise<void> {
  await build();
  // In this order, since the API server may bring its own etcd.
  await tool('kube-apiserver');
  await tool('etcd');
}
