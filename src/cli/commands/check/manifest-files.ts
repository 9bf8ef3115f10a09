// The values of `check -f`: files, directories and standard input.
import { createReadStream } from 'node:fs';
import { readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { addAbortSignal, type Readable } from 'node:stream';
import { messageOf } from '../../../base/text.ts';
import { type Manifest, parseManifests } from '../../../diagnose/inputs/manifests/parse.ts';
import { UsageError } from '../../flags/flags.ts';

const MAX_MEBIBYTES = 16;
const MANIFEST_NAME = /\.(ya?ml|json)$/i;

async function filesUnder(directory: string): Promise<string[]> {
  const files: string[] = [];
  for (const entry of await readdir(directory, { withFileTypes: true })) {
    if (entry.name.startsWith('.') || entry.name === 'node_modules') continue;
    const path = join(directory, entry.name);
    if (entry.isDirectory()) files.push(...(await filesUnder(path)));
    else if (MANIFEST_NAME.test(entry.name)) files.push(path);
  }
  return files.sort();
}

/** A stream, since the size of a pipe is not known beforehand. */
async function readBounded(stream: Readable): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of stream as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size > MAX_MEBIBYTES * 2 ** 20) throw new Error(`it is larger than ${MAX_MEBIBYTES} MiB. Split it into files.`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

/** Throws a UsageError for input that cannot be read, or that holds no object at all. */
export async function readManifests(paths: readonly string[], signal: AbortSignal): Promise<Manifest[]> {
  const manifests: Manifest[][] = [];
  let current = '';
  try {
    for (const path of new Set(paths)) {
      current = path;
      const files = path !== '-' && (await stat(path)).isDirectory() ? await filesUnder(path) : [path];
      for (const file of files) {
        current = file === '-' ? 'stdin' : file;
        const stream = addAbortSignal(signal, file === '-' ? process.stdin : createReadStream(file));
        manifests.push(parseManifests(current, await readBounded(stream)));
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
