// `cainjector/tls`. It is bundled on its own, and published with serving/tls-types.d.ts as its types.
import { resolve } from 'node:path';
import { Server } from 'node:tls';
import { unlessAborted } from './base/abort.ts';
import { type Clock, systemClock } from './base/clock.ts';
import { type KeyPair, setKeyPair, watchKeyPair } from './serving/key-files.ts';
import type * as Declared from './serving/tls-types.d.ts';

export const watchCertificate: typeof Declared.watchCertificate = async (server, directory, options = {}) => {
  const { signal = new AbortController().signal, onError = (error) => process.emitWarning(error) } = options;
  if (!(server instanceof Server))
    throw new TypeError('watchCertificate needs a server from https.createServer, http2.createSecureServer or tls.');

  let serving = false;
  const clock: Clock = {
    ...systemClock,
    after(delay, callback) {
      const timer = setTimeout(callback, delay);
      // Until then the caller is waiting for us, and Node would exit with nothing else to do.
      if (serving) timer.unref();
      return () => clearTimeout(timer);
    },
  };
  const files: [string, string] = [resolve(directory, 'tls.crt'), resolve(directory, 'tls.key')];
  const firstPair = new Promise<void>((loaded) => {
    const use = (pair: KeyPair): void => {
      setKeyPair(server, pair);
      serving = true;
      loaded();
    };
    void watchKeyPair(files, use, onError, clock, signal);
  });
  await unlessAborted(firstPair, signal);
};
