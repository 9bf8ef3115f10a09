import type { IncomingHttpHeaders, IncomingMessage } from 'node:http';
import { constants, type Http2Stream } from 'node:http2';
import type { Readable } from 'node:stream';
import { messageOf } from '../../base/text.ts';
import { ApiError, ConnectionError, MalformedError } from '../errors.ts';

/** One request, whichever version of HTTP carries it. */
export interface HttpRequest {
  method: string;
  path: string;
  headers: Record<string, string | string[]>;
  body?: string | Buffer;
  /** Cancels the request until the response's headers are in. */
  signal: AbortSignal;
}

/** Whoever gets one must read its body to the end, or destroy it. */
export interface HttpResponse {
  status: number;
  headers: IncomingHttpHeaders;
  body: Readable;
}

/**
 * The most characters of one object, watch event or Status. It must lie above anything that a user can store, or one
 * object could break a watch: the API server takes 3 MiB, and JSON escapes can make that six times as long.
 */
export const MAX_OBJECT = 32 * 1024 * 1024;
/** A gateway's error page may have no end. */
const MAX_ERROR_PAGE = 64 * 1024;

export function ignoreError(): void {}

export function tooLarge(what: string): MalformedError {
  return new MalformedError(`${what} is larger than ${MAX_OBJECT / 1024 / 1024} MiB`);
}

export function fromIncomingMessage(message: IncomingMessage): HttpResponse {
  // `readBody` reports it.
  message.on('error', ignoreError);
  return { status: message.statusCode ?? 0, headers: message.headers, body: message };
}

/** The error for a response that is not a success. */
export async function readApiError(response: HttpResponse, signal: AbortSignal): Promise<ApiError> {
  // A Status may quote a whole rejected field before it gives the cause.
  const limit = response.headers['content-type']?.includes('json') ? MAX_OBJECT : MAX_ERROR_PAGE;
  let text = '';
  const append = (chunk: string): void => {
    if ((text += chunk).length > limit) throw tooLarge('the error');
  };
  // The status code holds even if the body is cut off or too large.
  await new Promise((done) => readBody(response, append, signal, done));
  return ApiError.fromResponse(response.status, text, response.headers['retry-after']);
}

/** Releases a stream that is no longer wanted. HTTP/2 tells the server so; HTTP/1.1 closes the connection. */
export function discard(stream: Readable): void {
  if ('rstCode' in stream) (stream as Http2Stream).close(constants.NGHTTP2_CANCEL);
  stream.destroy();
}

/** HTTP/2 ends a stream that was reset like any other. HTTP/1.1 reports an error instead. */
function wasReset(body: Readable & { rstCode?: number }): boolean {
  return Boolean(body.rstCode);
}

/**
 * Hands over the body's text as it arrives. `done` is called once: with no error at the end, or when the body is cut
 * off, `take` throws, the signal aborts or the returned function is called. The stream is then released.
 *
 * What this keeps is kept for each open watch, so it uses callbacks and holds on to no headers.
 */
export function readBody(
  { body, headers }: HttpResponse,
  take: (text: string) => void,
  signal: AbortSignal | undefined,
  done: (error?: Error) => void,
): (error: Error) => void {
  // Loaded on demand: only large lists are compressed.
  const text = headers['content-encoding'] === 'gzip' ? process.getBuiltinModule('node:zlib').createGunzip() : body;
  let finished = false;
  const finish = (error?: Error): void => {
    if (finished) return;
    finished = true;
    signal?.removeEventListener('abort', interrupted);
    if (error) for (const stream of [body, text]) discard(stream);
    done(error);
  };
  const interrupted = (cause?: unknown): void => {
    if (signal?.aborted) finish(signal.reason as Error);
    else if (!finished && (!body.readableEnded || wasReset(body)))
      finish(new ConnectionError(`the response was cut off: ${cause ? messageOf(cause) : 'the connection closed'}`));
    else if (text === body) finish();
  };
  body.on('error', interrupted).on('close', interrupted).prependListener('end', interrupted);
  signal?.addEventListener('abort', interrupted);
  if (text !== body) {
    text.on('error', (error) => finish(new MalformedError(`bad gzip data: ${messageOf(error)}`))).on('end', finish);
    body.pipe(text as Readable & NodeJS.WritableStream);
  }
  text.setEncoding('utf8').on('data', (chunk: string) => {
    try {
      if (!finished) take(chunk);
    } catch (error) {
      finish(error as Error);
    }
  });
  if (signal?.aborted || body.destroyed || body.readableEnded) queueMicrotask(interrupted);
  return finish;
}
