import { access, constants, lstat, mkdir, readFile, rename, symlink } from 'node:fs/promises';
import { join } from 'node:path';
import type { Clock } from '../../base/clock.ts';
import { watchFiles } from '../../base/files.ts';
import { isRecord, parseJson } from '../../base/json.ts';
import { messageOf } from '../../base/text.ts';
import { type Claim, annotationsOf } from './format.ts';
import { freshName, generationAt, linkTarget, PRESENT, presentGeneration, succeed, unless } from './generations.ts';
import { type Contents, PermanentError, type StoreSnapshot, type Store } from './store.ts';

const ANNOTATIONS_FILE = 'marks.json';
const SERVED = ['tls.crt', 'tls.key', 'ca.crt'];
const FILES = [...SERVED, 'next.crt', 'next.key', 'cross.crt'];

/** A directory. As in a mounted Secret, the served files are links through one link, so they change together. */
export class DirectoryStore implements Store {
  readonly name: string;
  readonly #linked: string[];

  constructor(
    private readonly path: string,
    private readonly claim: Claim,
    private readonly clock: Clock,
  ) {
    this.name = `The directory ${path}`;
    this.#linked = claim.role === 'leaf' ? SERVED : [];
  }

  read(): Promise<StoreSnapshot> {
    return this.#explained(async () => {
      for (;;) {
        const generation = await presentGeneration(this.path);
        const contents = generation === undefined ? await this.#vacant() : await this.#contentsOf(generation);
        // A generation that was replaced meanwhile may have been read in part.
        if (generation !== (await presentGeneration(this.path))) continue;
        return { contents, replace: (next, signal) => this.#write(generation, next, signal) };
      }
    });
  }

  prepare(): Promise<void> {
    return this.#explained(async () => {
      await mkdir(this.path, { recursive: true, mode: this.claim.role === 'ca' ? 0o700 : 0o755 });
      await access(this.path, constants.W_OK);
    });
  }

  watch(changed: () => void, signal: AbortSignal): void {
    const paths = [...this.#linked, ...FILES.map((name) => join(PRESENT, name))].map((name) => join(this.path, name));
    void watchFiles(paths, () => Promise.resolve(changed()), this.clock, signal);
  }

  /** Refuses files that we did not make. */
  async #vacant(): Promise<undefined> {
    for (const name of [...this.#linked, PRESENT]) {
      const path = join(this.path, name);
      if (!(await unless(lstat(path), 'ENOENT')) || (await linkTarget(path)) === join(PRESENT, name)) continue;
      // Another replica has just written its first generation.
      if (await generationAt(this.path, PRESENT)) return;
      throw new PermanentError(
        'NotOwned',
        `${this.name} holds a ${name} that cainjector did not put there, and is left alone. Choose another, or delete the file.`,
      );
    }
  }

  async #contentsOf(generation: string): Promise<Contents> {
    const read = (name: string): Promise<Buffer | undefined> =>
      unless(readFile(join(this.path, generation, name)), 'ENOENT');
    const files: Contents['files'] = {};
    for (const name of FILES) files[name] = await read(name);
    const stored = parseJson(String(await read(ANNOTATIONS_FILE)));
    // The layout shows that the directory is ours, so annotations that cannot be read are only damage.
    const annotations = isRecord(stored)
      ? Object.fromEntries(Object.entries(stored).map(([name, value]) => [name, String(value)]))
      : annotationsOf(this.claim);
    return { files, annotations, damaged: (await this.#brokenLinks()).length > 0 };
  }

  #write(previous: string | undefined, { files, annotations }: Contents, signal: AbortSignal): Promise<boolean> {
    return this.#explained(async () => {
      const all = { ...files, [ANNOTATIONS_FILE]: Buffer.from(`${JSON.stringify(annotations, null, 2)}\n`) };
      await this.prepare();
      // The links come first, so that all three files appear at once.
      await this.#link();
      return succeed(this.path, previous, all, this.clock, signal);
    });
  }

  async #brokenLinks(): Promise<string[]> {
    const targets = await Promise.all(this.#linked.map((name) => linkTarget(join(this.path, name))));
    return this.#linked.filter((name, index) => targets[index] !== join(PRESENT, name));
  }

  async #link(): Promise<void> {
    for (const name of await this.#brokenLinks()) {
      const spare = join(this.path, freshName());
      await symlink(join(PRESENT, name), spare);
      await rename(spare, join(this.path, name));
    }
  }

  async #explained<T>(action: () => Promise<T>): Promise<T> {
    try {
      return await action();
    } catch (error) {
      if (error instanceof PermanentError) throw error;
      const fix = 'Choose a directory that this user can write to.';
      throw new PermanentError('WriteFailed', `${this.name} cannot be used: ${messageOf(error)}. ${fix}`);
    }
  }
}

/** A directory as the only store. The CA's key is in a folder of its own, which only the owner can enter. */
export function directoryStores(path: string, owner: string, clock: Clock): { leaf: Store; ca: Store } {
  return {
    leaf: new DirectoryStore(path, { owner, role: 'leaf' }, clock),
    ca: new DirectoryStore(join(path, '.ca'), { owner, role: 'ca' }, clock),
  };
}
