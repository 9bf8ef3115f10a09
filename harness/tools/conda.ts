import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { runOk } from '../process.ts';
import { cached } from './cache.ts';

/** Installs one package from conda-forge into `directory`, unless it is there, and returns the path of `program`. */
export async function installFromConda(conda: string, spec: string, program: string, directory: string) {
  // The environment is moved afterwards. That is safe for these packages: they need no paths that are built in.
  await cached(directory, async (staging) => {
    await runOk(conda, ['create', '--yes', '--prefix', staging, '--override-channels', '-c', 'conda-forge', spec]);
    if (!existsSync(join(staging, 'bin', program))) throw new Error(`the package ${spec} has no ${program}`);
  });
  return join(directory, 'bin', program);
}
