// The HTTPS server that the API server sends its AdmissionReviews to.
import type { IncomingMessage, ServerResponse } from 'node:http';
import { createServer, type Server } from 'node:https';
import { type Clock, SECOND, sleep } from '../base/clock.ts';
import { parseJson } from '../base/json.ts';
import type { Log } from '../base/log.ts';
import { messageOf } from '../base/text.ts';
import type { MetricRegistry } from '../serving/registry.ts';
import type { Approvers } from './approvers.ts';
import { type AdmissionRequest, judge, readReview, requesterPatch } from './review.ts';

export interface AdmissionServerOptions {
  approvers: Pick<Approvers, 'whyNot'>;
  metrics: MetricRegistry;
  clock: Clock;
  log: Log;
}

/** An update has the object twice, and etcd takes 1.5 MiB of each. */
export const MAX_REVIEW_BYTES = 4 * 1024 * 1024;
const TOO_LARGE = `the body is larger than ${MAX_REVIEW_BYTES >> 20} MiB`;
/** Of all the reviews that are being read, since any Pod can reach the port. */
const MAX_HELD_BYTES = 4 * MAX_REVIEW_BYTES;
const MAX_CONNECTIONS = 512;
/** The API server gives up after ten seconds. */
const DEADLINE = 9 * SECOND;
/** Longer than Go's 90 s, so that the API server is the one to close an idle connection. */
const KEEP_ALIVE = 120 * SECOND;
/** Calls still arrive after a Pod is told to stop, until every node has dropped its address. */
const LINGER = 5 * SECOND;
const WEBHOOKS = ['mutate', 'validate'];

class BadRequest extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

function refusal(code: number, message: string): { allowed: false; status: object } {
  return { allowed: false, status: { code, message } };
}

export class AdmissionServer {
  /** It has no certificate yet, and does not listen. */
  readonly https: Server;
  readonly #count: (webhook: string, result: string, startedAt: number) => void;
  #heldBytes = 0;
  #isLeaving = false;
  #lastError?: string;

  constructor(private readonly options: AdmissionServerOptions) {
    const { metrics, clock } = options;
    const reviews = metrics.counter('cainjector_admission_reviews_total', 'AdmissionReviews that were answered.', [
      'webhook',
      'result',
    ]);
    const duration = metrics.histogram('cainjector_admission_duration_seconds', 'Time to answer one.', ['webhook']);
    for (const webhook of WEBHOOKS)
      for (const result of ['allowed', 'denied', 'error']) reviews.inc({ webhook, result }, 0);
    this.#count = (webhook, result, startedAt) => {
      reviews.inc({ webhook, result });
      duration.observe({ webhook }, (clock.monotonic() - startedAt) / SECOND);
    };
    const timeouts = { handshakeTimeout: DEADLINE, headersTimeout: DEADLINE, requestTimeout: DEADLINE };
    this.https = createServer(
      { ...timeouts, connectionsCheckingInterval: DEADLINE, keepAliveTimeout: KEEP_ALIVE },
      (request, response) => void this.#serve(request, response),
    );
    this.https.maxConnections = MAX_CONNECTIONS;
  }

  /** Goes on answering for a moment, and has each caller make its next call elsewhere. */
  async linger(signal: AbortSignal): Promise<void> {
    this.#isLeaving = true;
    await sleep(this.options.clock, LINGER, signal);
  }

  async #serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const send = (status: number, type: string, body: string): void => {
      if (this.#isLeaving || status !== 200) response.setHeader('connection', 'close');
      response.writeHead(status, { 'content-type': type, 'content-length': Buffer.byteLength(body) }).end(body);
    };
    const startedAt = this.options.clock.monotonic();
    try {
      const webhook = WEBHOOKS.find((name) => request.url?.split('?')[0] === `/${name}`);
      if (!webhook || request.method !== 'POST') throw new BadRequest(404, 'not found');
      const review = readReview(parseJson(await this.#read(request)));
      if (!review) throw new BadRequest(400, 'the body is not an AdmissionReview');
      const [result, answer] = webhook === 'mutate' ? this.#mutate(review) : await this.#validate(review);
      const body = {
        apiVersion: 'admission.k8s.io/v1',
        kind: 'AdmissionReview',
        response: { uid: review.uid, ...answer },
      };
      send(200, 'application/json', JSON.stringify(body));
      this.#count(webhook, result, startedAt);
    } catch (error) {
      send(error instanceof BadRequest ? error.status : 500, 'text/plain; charset=utf-8', `${messageOf(error)}\n`);
    }
  }

  /** By events, since an async iterator costs a twentieth of a whole call. */
  #read(request: IncomingMessage): Promise<string> {
    const chunks: Buffer[] = [];
    let size = 0;
    return new Promise<string>((resolve, reject) => {
      const refuse = (status: number, message: string): void => {
        request.removeAllListeners('data').pause();
        reject(new BadRequest(status, message));
      };
      if (Number(request.headers['content-length']) > MAX_REVIEW_BYTES) return refuse(413, TOO_LARGE);
      request.on('error', reject).on('end', () => resolve(Buffer.concat(chunks).toString()));
      request.on('data', (chunk: Buffer) => {
        chunks.push(chunk);
        size += chunk.length;
        this.#heldBytes += chunk.length;
        if (size > MAX_REVIEW_BYTES) refuse(413, TOO_LARGE);
        // A review of the usual size always gets through.
        else if (this.#heldBytes > MAX_HELD_BYTES && size > MAX_HELD_BYTES / MAX_CONNECTIONS)
          refuse(429, 'too many large reviews are being read');
      });
    }).finally(() => (this.#heldBytes -= size));
  }

  #mutate(review: AdmissionRequest): [result: string, answer: object] {
    const operations = requesterPatch(review);
    const patch = Buffer.from(JSON.stringify(operations)).toString('base64');
    return ['allowed', { allowed: true, ...(operations.length > 0 && { patchType: 'JSONPatch', patch }) }];
  }

  /** It fails closed. */
  async #validate(review: AdmissionRequest): Promise<[result: string, answer: object]> {
    const { approvers, clock, log } = this.options;
    const { refusals, decides } = judge(review);
    if (refusals.length > 0) return ['denied', refusal(422, refusals.join(' '))];
    if (!decides) return ['allowed', { allowed: true }];
    const deadline = new AbortController();
    const cancel = clock.after(DEADLINE, () => deadline.abort(new Error('the API server did not answer in time')));
    try {
      const why = await approvers.whyNot(review, deadline.signal);
      return why ? ['denied', refusal(403, why)] : ['allowed', { allowed: true }];
    } catch (error) {
      const message = `Whether this user may approve or deny is not known: ${messageOf(error)}.`;
      if (message !== this.#lastError) log.warn((this.#lastError = message));
      return ['error', refusal(500, message)];
    } finally {
      cancel();
    }
  }
}
