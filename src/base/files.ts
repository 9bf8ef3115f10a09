import { readFile, stat } from 'node:fs/promises';
import { type Clock, sleep } from './clock.ts';
import { messageOf } from './text.ts';

export type FileContent =
  { state: 'read'; bytes: Buffer } | { state: 'too large' } | { state: 'unreadable'; cause: string };

const POLL = 500;
const SETTLE = 50;

/** Reads a regular file of at most `limit` bytes. Never rejects. */
export async function readLimited(path: string, limit: number): Promise<FileContent> {
  try {
    const status = await stat(path);
    if (!status.isFile()) return { state: 'unreadable', cause: 'it is not a regular file' };
    return status.size > limit ? { state: 'too large' } : { state: 'read', bytes: await readFile(path) };
  } catch (error) {
    return { state: 'unreadable', cause: messageOf(error) };
  }
}

async function fingerprint(path: string): Promise<string> {
  try {
    const { ino, size, mtimeMs, ctimeMs } = await stat(path);
    return `${ino} ${size} ${mtimeMs} ${ctimeMs}`;
  } catch (error) {
    return messageOf(error);
  }
}

/**
 * Calls back at once, and whenever one of the files changes, until the signal aborts. Polling the path sees what a
 * watch on the inode misses: a rename over it, a kubelet's swap of a symlink above it, a file that appears later.
 * When the callback resolves with false, its read has failed, and it is called again at the next poll.
 */
export async function watchFiles(
  paths: string[],
  changed: () => Promise<boolean | void>,
  clock: Clock,
  signal: AbortSignal,
): Promise<void> {
  const fingerprints = async (): Promise<string> => (await Promise.all(paths.map(fingerprint))).join('\n');
  let reported = await fingerprints();
  let previous = reported;
  let failed = (await changed()) === false;
  for (;;) {
    await sleep(clock, previous === reported ? POLL : SETTLE, signal);
    if (signal.aborted) return;
    const current = await fingerprints();
    // A file that is still being written looks different twice in a row.
    if (current === previous && (current !== reported || failed)) {
      reported = current;
      failed = (await changed()) === false;
    }
    previous = current;
  }
}
