import type { IncomingHttpHeaders } from 'node:http';
import type { Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { messageOf } from '../../base/text.ts';
import { ConnectionError, MalformedError } from '../errors.ts';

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
