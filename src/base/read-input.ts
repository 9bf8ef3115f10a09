// Reads a file that the user names, which may be a pipe, as in `<(helm template .)`, or a device.
import { constants, open } from 'node:fs/promises';
import { setTimeout } from 'node:timers/promises';

const CHUNK = 256 * 1024;
const POLL = 5;

/** Never blocks in a system call: Node cannot exit while one of its threads does, not even on SIGTERM. */
async function* chunksOf(path: string, signal: AbortSignal | undefined): AsyncGenerator<Buffer> {
  const file = await open(path, constants.O_RDONLY | constants.O_NONBLOCK);
  try {
    const buffer = Buffer.allocUnsafe(CHUNK);
    for (let first = true; ; first = false) {
      signal?.throwIfAborted();
      const result = await file.read(buffer).catch((error: NodeJS.ErrnoException) => {
        if (error.code !== 'EAGAIN') throw error;
      });
      if (!result) await setTimeout(POLL);
      else if (result.bytesRead > 0) yield Buffer.from(buffer.subarray(0, result.bytesRead));
      else if (first && (await file.stat()).isFIFO()) throw new Error('it is a pipe that nothing writes to');
      else return;
    }
  } finally {
    await file.close();
  }
}

/** Takes a path or a stream. Rejects as soon as there is more than the limit, with `fix` in the message. */
export async function readInput(
  input: string | AsyncIterable<Buffer>,
  { mebibytes, fix, signal }: { mebibytes: number; fix: string; signal?: AbortSignal },
): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of typeof input === 'string' ? chunksOf(input, signal) : input) {
    size += chunk.length;
    if (size > mebibytes * 2 ** 20) throw new Error(`it is larger than ${mebibytes} MiB. ${fix}`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
