// The commands of docs/backup.md, as a user would run them.
import { readFileSync, symlinkSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { isolatedEnv, PROGRAM, ROOT, runOk, tempDir } from './index.ts';

const BLOCKS = ['backUp', 'restoreSecrets', 'restoreResources', 'verify'] as const;

/** Gives a function that runs one of the page's blocks. All run in one directory, which holds the backup. */
export function backupPage(kubectl: string): (block: (typeof BLOCKS)[number], kubeconfig: string) => Promise<string> {
  const scripts = readFileSync(join(ROOT, 'docs/backup.md'), 'utf8').match(/(?<=```sh\n)[^`]*/g) ?? [];
  if (scripts.length !== BLOCKS.length) throw new Error(`docs/backup.md must have the blocks ${BLOCKS.join(', ')}.`);
  const [cwd, bin] = [tempDir(), tempDir()];
  symlinkSync(PROGRAM, join(bin, 'cainjector'));
  symlinkSync(kubectl, join(bin, 'kubectl'));
  return (block, kubeconfig) =>
    runOk('bash', ['-e', '-o', 'pipefail', '-c', scripts[BLOCKS.indexOf(block)]], {
      cwd,
      env: { ...isolatedEnv(), KUBECONFIG: kubeconfig, PATH: bin + delimiter + process.env.PATH },
    });
}
