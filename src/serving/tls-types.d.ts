import type { Server } from 'node:tls';

export interface WatchCertificateOptions {
  /** Stops watching. The server keeps the certificate that it has. */
  signal?: AbortSignal;
  /**
   * Called when the files cannot be read or do not match, once for each failure however long it lasts.
   * Default: `process.emitWarning`.
   */
  onError?: (error: Error) => void;
}

/**
 * Gives an `https`, `http2` or `tls` server the `tls.crt` and `tls.key` of a directory, and each renewal of them.
 * The server's other TLS options stay. While the files are unusable it keeps the pair that it has.
 *
 * Resolves once the server has its first pair, and from then on does not keep the process alive. Rejects with the
 * signal's reason if that aborts first.
 */
export function watchCertificate(server: Server, directory: string, options?: WatchCertificateOptions): Promise<void>;
