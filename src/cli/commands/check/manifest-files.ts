// The values of `check -f`: files, directories and standard input.
import { readdir, realpath, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { addAbortSignal } from 'node:stream';
import { setFlagsFromString } from 'node:v8';
import { readInput } from '../../../base/read-input.ts';
import { messageOf } from '../../../base/text.ts';
import { type Manifest, parseManifests } from '../../../diagnose/inputs/manifests/parse.ts';
import { UsageError } from '../../flags/flags.ts';

const LIMIT = { mebibytes: 16, fix: 'Split it into files.' };
/** Parsing makes much garbage. Left alone, Node 24 grows its young generation to 128 MiB, and its old one fourfold. */
const V8_FLAGS = ['--semi-space-growth-factor=1', '--no-parallel-scavenge', '--heap-growing-percent=50'];
const MANIFEST_NAME = /\.(ya?ml|json)$/i;

/** Follows symbolic links. `seen` has the real paths so far, so that a loop ends and no file is read twice. */
async function filesUnder(directory: string, seen: Set<string>, signal: AbortSignal): Promise<string[]> {
  const files: string[][] = [];
  for (const entry of await readdir(directory, { withFileTypes: true })) {
    signal.throwIfAborted();
    if (entry.name.startsWith('.') || entry.name === 'node_modules') continue;
    const path = join(directory, entry.name);
    const isManifest = MANIFEST_NAME.test(entry.name);
    // A broken link matters only if it is named like a manifest.
    const type = entry.isSymbolicLink()
      ? await stat(path).catch((error: Error) => (isManifest ? Promise.reject(error) : entry))
      : entry;
    if (!type.isDirectory() && !isManifest) continue;
    if (!type.isDirectory() && !type.isFile()) {
      throw new Error(`${path} is not a regular file. Move it away, or name it with -f to read it.`);
    }
    const real = await realpath(path);
    if (seen.has(real)) continue;
    seen.add(real);
    files.push(type.isDirectory() ? await filesUnder(path, seen, signal) : [path]);
  }
  return files.flat().sort();
}

/** Throws a UsageError for input that cannot be read, or that holds no object at all. */
export async function readManifests(paths: readonly string[], signal: AbortSignal): Promise<Manifest[]> {
  for (const flag of V8_FLAGS) setFlagsFromString(flag);
  const manifests: Manifest[][] = [];
  let current = '';
  try {
    for (const path of new Set(paths)) {
      current = path;
      const isDirectory = path !== '-' && (await stat(path)).isDirectory();
      const files = isDirectory ? await filesUnder(path, new Set([await realpath(path)]), signal) : [path];
      for (const file of files) {
        current = file === '-' ? 'stdin' : file;
        const input = file === '-' ? addAbortSignal(signal, process.stdin) : file;
        manifests.push(await parseManifests(current, await readInput(input, { ...LIMIT, signal }), signal));
      }
    }
  } catch (error) {
    throw signal.aborted ? new Error('interrupted.') : new UsageError(`${current}: ${messageOf(error)}`);
  }
  // A render that failed further up the pipe must not pass for a clean one.
  if (manifests.every(({ length }) => length === 0))
    throw new UsageError(
      `no Kubernetes object (with apiVersion and kind) in ${paths.join(', ').replace(/^-$/, 'stdin')}.`,
    );
  return manifests.flat();
}
