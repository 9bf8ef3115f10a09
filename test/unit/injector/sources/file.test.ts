import { writeFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { makeCa } from '../../../../harness/certificates.ts';
import { tempDir } from '../../../../harness/leftovers.ts';
import { systemClock } from '../../../../src/base/clock.ts';
import { Watches } from '../../../../src/runtime/watches.ts';
import { fileSource } from '../../../../src/injector/sources/file.ts';

vi.mock('node:fs/promises', { spy: true });

test('a file whose read fails once is read again, though it has not changed', async ({ onTestFinished }) => {
  const path = join(tempDir(), 'ca.crt');
  writeFileSync(path, (await makeCa()).cert);
  vi.mocked(readFile).mockRejectedValueOnce(new Error('EMFILE: too many open files'));
  const stop = new AbortController();
  onTestFinished(() => stop.abort());
  const results = [];
  const read = () =>
    results.push(cache.track('user', (get) => fileSource('ca').read(get, { files: new Map([['ca', path]]) })).is);
  const cache = new Watches({ listerWatcher: { live: true }, clock: systemClock }, read, stop.signal);
  read();
  await vi.waitFor(() => expect(results).toEqual(['pending', 'unusable', 'read']), 30_000);
});
