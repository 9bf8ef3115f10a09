import { readFile } from 'node:fs/promises';
import { createSecureContext } from 'node:tls';
import type { Clock } from '../base/clock.ts';
import { watchFiles } from '../base/files.ts';
import type { Log } from '../base/log.ts';
import { messageOf } from '../base/text.ts';
import type { KeyPair, KeyPairSource } from './listener.ts';

async function load(certFile: string, keyFile: string): Promise<KeyPair> {
  try {
    const pair = { cert: await readFile(certFile, 'utf8'), key: await readFile(keyFile, 'utf8') };
    // An empty string would pass for an option that is not set.
    if (!pair.cert || !pair.key) throw new Error('one of them is empty');
    createSecureContext(pair);
    return pair;
  } catch (cause) {
    throw new Error(`${certFile} and ${keyFile} are not a certificate and its key, in PEM: ${messageOf(cause)}`, {
      cause,
    });
  }
}

/** A key pair from files, read again when they change. Unusable files are an error at start; later the old pair stays. */
export function keyPairFromFiles(certFile: string, keyFile: string, clock: Clock, log: Log): KeyPairSource {
  return async (use, signal) => {
    use(await load(certFile, keyFile));
    const reload = (): Promise<void> =>
      load(certFile, keyFile).then(use, (error: unknown) =>
        log.warn(`${messageOf(error)}. The previous certificate stays in use.`),
      );
    void watchFiles([certFile, keyFile], reload, clock, signal);
  };
}
