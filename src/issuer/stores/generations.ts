// A set of files that is replaced as a whole, and only by a writer who saw the present one. There is no lock, so a
// writer may be killed at any point.
//
//   .cainjector -> .cainjector-ID    the present generation
//   .cainjector-ID/.link             a spare link to that generation. Renaming it to .cainjector is the switch,
//                                    which can thus happen only once
//   .cainjector-ID/.next             names the successor. Only one writer can create it, and that one has won
import { randomBytes } from 'node:crypto';
import { lstat, mkdir, readdir, readlink, rename, rm, symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { type Clock, MINUTE, sleep } from '../../base/clock.ts';

export const PRESENT = '.cainjector';
const GENERATION = /^\.cainjector-[0-9a-f]{16}$/;
/** A reader may have followed the link and not yet opened the file. */
const GRACE = 50;
/** A generation that is not the present one at this age was left by a crash. */
const ABANDONED = MINUTE;

/** Resolves with undefined if the call fails with one of these codes. */
export function unless<T>(call: Promise<T>, ...codes: string[]): Promise<T | undefined> {
  return call.catch((error: NodeJS.ErrnoException) => {
    if (!codes.includes(error.code ?? '')) throw error;
    return undefined;
  });
}

export function linkTarget(path: string): Promise<string | undefined> {
  return unless(readlink(path), 'ENOENT', 'EINVAL', 'ENOTDIR');
}

export function freshName(): string {
  return `${PRESENT}-${randomBytes(8).toString('hex')}`;
}

export async function generationAt(directory: string, link: string): Promise<string | undefined> {
  const name = (await linkTarget(join(directory, link))) ?? '';
  return GENERATION.test(name) ? name : undefined;
}

/** Renamed first: while it is being emptied, a slow writer could otherwise win its succession a second time. */
async function discard(directory: string, generation: string): Promise<void> {
  const aside = join(directory, freshName());
  await unless(rename(join(directory, generation), aside), 'ENOENT');
  await rm(aside, { recursive: true, force: true });
}

/** The name of the present generation, if there is one. It finishes a switch that its writer has not. */
export async function presentGeneration(directory: string): Promise<string | undefined> {
  for (;;) {
    const present = await generationAt(directory, PRESENT);
    if (!present) return undefined;
    const exists = await unless(lstat(join(directory, present)), 'ENOENT');
    const successor = await generationAt(directory, join(present, '.next'));
    if (successor) await unless(rename(join(directory, successor, '.link'), join(directory, PRESENT)), 'ENOENT');
    if ((await generationAt(directory, PRESENT)) !== present) continue;
    if (exists && !successor) return present;
    // Someone deleted a generation, and left a link to it.
    await rm(join(directory, exists ? join(present, '.next') : PRESENT), { force: true });
  }
}

async function sweep(directory: string, clock: Clock): Promise<void> {
  for (const name of (await readdir(directory)).filter((entry) => GENERATION.test(entry))) {
    const status = await unless(lstat(join(directory, name)), 'ENOENT');
    if (status && clock.now() - status.mtimeMs > ABANDONED && name !== (await presentGeneration(directory)))
      await discard(directory, name);
  }
}

/** Makes these files the successor of `previous`; false if it has another. Only the owner can read a `.key`. */
export async function succeed(
  directory: string,
  previous: string | undefined,
  files: Record<string, Buffer | undefined>,
  clock: Clock,
  signal: AbortSignal,
): Promise<boolean> {
  const generation = freshName();
  const path = join(directory, generation);
  let won = false;
  await mkdir(path);
  try {
    for (const [name, bytes] of Object.entries(files))
      if (bytes) await writeFile(join(path, name), bytes, { mode: name.endsWith('.key') ? 0o600 : 0o644, flush: true });
    if (previous) await symlink(generation, join(path, '.link'));
    const claim = symlink(generation, join(directory, previous ? join(previous, '.next') : PRESENT)).then(() => true);
    won = (await unless(claim, 'EEXIST', 'ENOENT')) ?? false;
  } finally {
    if (!won) await rm(path, { recursive: true, force: true });
  }
  if (!won) return false;
  if (previous) {
    // This makes the switch. It fails only if we stalled for so long that our files were swept away.
    if ((await presentGeneration(directory)) === previous) return false;
    await sleep(clock, GRACE, signal);
    await discard(directory, previous);
  }
  await sweep(directory, clock);
  return true;
}
