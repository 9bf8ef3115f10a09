import { SECOND } from '../base/clock.ts';
import { parseJson, stringAt } from '../base/json.ts';

const MAX_MESSAGE = 600;
const MAX_RETRY_AFTER = 300 * SECOND;

/** A validation error quotes the rejected value, in base64 or as Go's bytes, and gives the cause after it. */
function shorten(message: string): string {
  if (message.length <= MAX_MESSAGE) return message;
  let text = message.replace(/\[\]byte\{[\da-fx, ]*\}|[A-Za-z\d+/=]{128}[A-Za-z\d+/=]*/g, '...');
  if (text.length > MAX_MESSAGE) text = `${text.slice(0, MAX_MESSAGE / 2)}...${text.slice(-MAX_MESSAGE / 2)}`;
  // A copy, since a slice keeps the whole of its string alive.
  return Buffer.from(text).toString();
}

/** The API server answered with an error. */
export class ApiError extends Error {
  /** How long the server asked us to wait, in milliseconds; 0 if it did not. */
  readonly retryAfter: number;

  constructor(
    readonly status: number,
    message: string,
    retryAfter = 0,
  ) {
    super(shorten(message));
    this.retryAfter = Math.max(0, Math.min(MAX_RETRY_AFTER, retryAfter));
  }

  /** A body that is no Status came from a gateway, and is not repeated: it may echo the request. */
  static fromResponse(status: number, body: string, retryAfter: string | undefined): ApiError {
    const message = stringAt(parseJson(body), 'message') ?? `the server answered with HTTP status ${status}`;
    return new ApiError(status, message, (Number(retryAfter) || 0) * SECOND);
  }
}

/** No response came: the connection could not be made, or was lost. */
export class ConnectionError extends Error {}

/** The server turned a request away unread, as it does around a GOAWAY. It is safe to send again. */
export class RefusedError extends ConnectionError {}

/** The connection is up, but the response did not come in time. */
export class DeadlineError extends Error {}

/** The response is not what the API promises. */
export class MalformedError extends Error {}

/** The kubeconfig, or a file or program that it names, cannot be used. */
export class KubeconfigError extends Error {}

export function hasStatus(error: unknown, ...statuses: number[]): error is ApiError {
  return error instanceof ApiError && statuses.includes(error.status);
}

export function retryAfterOf(error: unknown): number {
  return error instanceof ApiError ? error.retryAfter : 0;
}
