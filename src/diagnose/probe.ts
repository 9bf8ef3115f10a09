// `--probe`: the API server itself calls a Service, through its service proxy.
import { onAbort } from '../base/abort.ts';
import { formatDuration } from '../base/duration.ts';
import type { Client } from '../kube/client/client.ts';
import { ApiError, DeadlineError } from '../kube/errors.ts';
import { keyOf, type NamespacedName } from '../kube/names.ts';
import { pathOf, SERVICES } from '../kube/resource.ts';
import { memoize } from './memoize.ts';

export interface ProbeTarget extends NamespacedName {
  port: number;
}

/** An Error means that the API server did not try. */
export type ProbeResult = { is: 'reached' } | { is: 'unreachable'; cause: string } | Error;
export type Probe = (target: ProbeTarget) => Promise<ProbeResult>;

const PROXY_FAILED = /^error trying to reach service: /i;
/** The server answered, if only to refuse the handshake: the proxy has no client certificate. */
const TLS_FAILED = /\btls: |HTTP response to HTTPS client/;
/** The API server's own refusals. Any other status is the webhook's answer to a GET, which shows that it was reached. */
const NOT_TRIED = /"services\/proxy"|^no endpoints available|^(services|endpoints) ".*" not found|^no service port/;
const NOT_ADMITTED = /admission webhook|failed calling webhook|ValidatingAdmissionPolicy|address not allowed/;

function resultOf(error: unknown, timeout: number): ProbeResult {
  if (error instanceof DeadlineError)
    return { is: 'unreachable', cause: `no answer within ${formatDuration(timeout)}` };
  if (!(error instanceof ApiError)) return error as Error;
  const { status, message } = error;
  if (PROXY_FAILED.test(message) && !TLS_FAILED.test(message))
    return { is: 'unreachable', cause: message.replace(PROXY_FAILED, '') };
  // These may as well come from a gateway in front of the API server, or from its own throttling.
  const ambiguous = [429, 502, 503, 504].includes(status) && !PROXY_FAILED.test(message);
  return ambiguous || NOT_TRIED.test(message) || NOT_ADMITTED.test(message) ? error : { is: 'reached' };
}

/** Sends each port of each Service one `GET /`, and reads no more than the answer's status. */
export function prober(client: Client, timeout: number, signal: AbortSignal): Probe {
  async function probe({ namespace, name, port }: ProbeTarget): Promise<ProbeResult> {
    const path = `${pathOf({ resource: SERVICES, namespace, name: `https:${name}:${port}` })}/proxy/`;
    const request = new AbortController();
    const stopListening = onAbort(signal, () => request.abort(signal.reason));
    let reached = false;
    const opened = (): void => {
      reached = true;
      request.abort();
    };
    try {
      await client.stream({ method: 'GET', path, deadline: timeout, signal: request.signal }, () => {}, opened);
      return { is: 'reached' };
    } catch (error) {
      if (reached) return { is: 'reached' };
      if (!(error instanceof DeadlineError)) return resultOf(error, timeout);
      // Silence blames the network only if the API server still answers other requests.
      const version = client.json({ method: 'GET', path: '/version', deadline: timeout, signal });
      return await version.then(
        () => resultOf(error, timeout),
        () => error,
      );
    } finally {
      stopListening();
    }
  }
  return memoize((target: ProbeTarget) => `${keyOf(target)}:${target.port}`, probe);
}
