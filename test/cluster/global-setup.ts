import { build, tool } from '../../harness/index.ts';
import { image, kubeconfig, previousRelease } from './settings.ts';

export default async function setup(): Promise<void> {
  for (const setting of [kubeconfig, image, previousRelease]) setting();
  await build();
  await tool('kubectl');
  await tool('helm');
}
