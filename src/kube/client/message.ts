import type { IncomingHttpHeaders, IncomingMessage } from 'node:http';
import type { Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { messageOf } from '../../base/text.ts';
import { ApiError, ConnectionError, MalformedError } from '../errors.ts';

/** One request, whichever version of HTTP carries it. */
export interface HttpRequest {
  method: string;
  path: string;
  headers: Record<string, string | string[]>;
  body?: string;
  signal: AbortSignal;
}

export interface HttpResponse {
  status: number;
  headers: IncomingHttpHeaders;
  body: Readable;
  /** Whether a body that has ended was sent whole. */
  complete(): boolean;
}

/** Far more than any Status. A gateway's error page may have no end. */
const MAX_ERROR_BODY = 1024 * 1024;

export function fromIncomingMessage(message: IncomingMessage): HttpResponse {
  // Heard again by whoever reads the body.
  message.on('error', () => {});
  return { status: message.statusCode ?? 0, headers: message.headers, body: message, complete: () => message.complete };
}

/** The error that a response other than a success stands for. */
export async function readApiError(response: HttpResponse): Promise<ApiError> {
  let text = '';
  await readResponse(response, (chunk) => text.length < MAX_ERROR_BODY && (text += chunk));
  return ApiError.fromAnswer(response.status, text, response.headers['retry-after']);
}

/** Hands over the body's text as it arrives. Rejects if the body is cut off, or if `take` throws. */
export function readResponse(answer: HttpResponse, take: (text: string) => void): Promise<void> {
  return new Promise((resolve, reject) => {
    const { body } = answer;
    const text = answer.headers['content-encoding'] === 'gzip' ? body.pipe(createGunzip()) : body;
    const fail = (error: Error): void => {
      reject(error);
      body.destroy();
      text.destroy();
    };
    const cut = (cause: string): void => fail(new ConnectionError(`the answer was cut off: ${cause}`));
    if (body.readableEnded && answer.complete()) return resolve();
    if (body.destroyed) return cut('the connection closed');
    body.on('error', (error) => cut(messageOf(error)));
    body.on('close', () => {
      if (!body.readableEnded) cut('the connection closed');
    });
    body.prependListener('end', () => {
      if (!answer.complete()) cut('the connection closed');
    });
    if (text !== body) text.on('error', (error) => fail(new MalformedError(`bad gzip data: ${messageOf(error)}`)));
    text.setEncoding('utf8');
    text.on('data', (chunk: string) => {
      try {
        if (!text.destroyed) take(chunk);
      } catch (error) {
        fail(error as Error);
      }
    });
    text.on('end', resolve);
  });
}
