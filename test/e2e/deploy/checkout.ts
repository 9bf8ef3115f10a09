import { cpSync } from 'node:fs';
import { basename } from 'node:path';
import { ROOT, tempDir } from '../../../harness/index.ts';

/** The working tree without what git ignores. Packing the checkout itself would rebuild dist/ under the other tests. */
export function freshCopy(): string {
  const copy = tempDir();
  cpSync(ROOT, copy, { recursive: true, filter: (path) => !['.git', 'node_modules', 'dist'].includes(basename(path)) });
  return copy;
}
