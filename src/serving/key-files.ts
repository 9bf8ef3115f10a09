// Keeps a TLS server's certificate in step with two files. The metrics listener and `cainjector/tls` share it.
import { createPrivateKey, X509Certificate } from 'node:crypto';
import { createSecureContext, type Server } from 'node:tls';
import type { Clock } from '../base/clock.ts';
import { readLimited, watchFiles } from '../base/files.ts';
import type { Log } from '../base/log.ts';
import { messageOf } from '../base/text.ts';

/** In PEM. */
export interface KeyPair {
  cert: string;
  key: string;
}

/** Calls `use` with the first pair and each later one, until the signal aborts. The listener opens when it resolves. */
export type KeyPairSource = (use: (pair: KeyPair) => void, signal: AbortSignal) => Promise<void>;

type KeyFiles = [certFile: string, keyFile: string];

/** The most that a Secret can hold. */
const MAX_FILE_SIZE = 1024 * 1024;

/** `setSecureContext` resets every option that it is not given. A server keeps them as properties of these names. */
const CONTEXT_OPTIONS = [
  'ca',
  'ciphers',
  'crl',
  'dhparam',
  'ecdhCurve',
  'honorCipherOrder',
  'maxVersion',
  'minVersion',
  'secureOptions',
  'secureProtocol',
  'sessionIdContext',
  'sessionTimeout',
  'sigalgs',
  'ticketKeys',
];

/** Serves the pair from the next handshake on. The server's other TLS options stay. */
export function setKeyPair(server: Server, pair: KeyPair): void {
  const options = CONTEXT_OPTIONS.map((name) => [name, Reflect.get(server, name) as unknown] as const);
  server.setSecureContext({ ...Object.fromEntries(options), ...pair });
}

async function readPem(path: string): Promise<string> {
  const file = await readLimited(path, MAX_FILE_SIZE);
  if (file.state !== 'read') throw new Error(file.state === 'unreadable' ? file.cause : 'one of them is over 1 MiB');
  if (file.bytes.length === 0) throw new Error('one of them is empty');
  return file.bytes.toString();
}

async function readKeyPair([certFile, keyFile]: KeyFiles): Promise<KeyPair> {
  try {
    const pair = { cert: await readPem(certFile), key: await readPem(keyFile) };
    // OpenSSL would take an RSA certificate with an ECDSA key, and then fail every handshake.
    if (!new X509Certificate(pair.cert).checkPrivateKey(createPrivateKey(pair.key)))
      throw new Error('the key belongs to another certificate');
    createSecureContext(pair);
    return pair;
  } catch (cause) {
    throw new Error(`${certFile} and ${keyFile} are not a certificate and its key, in PEM: ${messageOf(cause)}`, {
      cause,
    });
  }
}

/** Calls `use` with the present pair and each later one. A failure is reported once, and retried until it clears. */
export function watchKeyPair(
  files: KeyFiles,
  use: (pair: KeyPair) => void,
  onError: (error: Error) => void,
  clock: Clock,
  signal: AbortSignal,
): Promise<void> {
  let reported: string | undefined;
  const reload = async (): Promise<boolean> => {
    try {
      const pair = await readKeyPair(files);
      if (!signal.aborted) use(pair);
      reported = undefined;
      return true;
    } catch (error) {
      if (!signal.aborted && messageOf(error) !== reported) onError(error as Error);
      reported = messageOf(error);
      return false;
    }
  };
  return watchFiles(files, reload, clock, signal);
}

/** For the metrics listener. Unusable files are an error at start; later the old pair stays. */
export function keyPairFromFiles(certFile: string, keyFile: string, clock: Clock, log: Log): KeyPairSource {
  return async (use, signal) => {
    use(await readKeyPair([certFile, keyFile]));
    const warn = (error: Error): void => log.warn(`${error.message}. The previous certificate stays in use.`);
    void watchKeyPair([certFile, keyFile], use, warn, clock, signal);
  };
}
