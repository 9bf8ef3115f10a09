// One call to Vault. Whoever may write an Issuer chooses the server, so no answer but Vault's own error is ever repeated.
import { once } from 'node:events';
import { type IncomingMessage, request } from 'node:http';
import { connect as connectTcp, isIP, type Socket } from 'node:net';
import { connect as connectTls, type SecureContext } from 'node:tls';
import { childController, onAbort, unlessAborted } from '../../../base/abort.ts';
import { type Clock, SECOND } from '../../../base/clock.ts';
import { isRecord, listAt, parseJson } from '../../../base/json.ts';
import { avoidingLinkLocal, isLinkLocal, resolveName } from '../../../base/link-local.ts';
import { messageOf, printable } from '../../../base/text.ts';
import { hostOf, portOf, tunnel } from '../../../kube/client/proxy.ts';

export interface VaultEndpoint {
  server: URL;
  serverName?: string;
  tls: SecureContext;
  proxy?: { url: URL; tls: SecureContext };
  clock: Clock;
  signal: AbortSignal;
}

export interface VaultCall {
  path: string;
  namespace?: string;
  token?: string;
  /** With one, the call is a POST. */
  body?: Record<string, string>;
  /** What the body has that no message may show. */
  secret?: string;
  /** The statuses besides 200 whose answer is no error. */
  accept?: readonly number[];
}

/** Its message is a sentence that is safe to show. */
export class VaultError extends Error {
  constructor(
    message: string,
    /** Present if Vault itself refused. */
    readonly status?: number,
  ) {
    super(message);
  }
}

interface Reply {
  status: number;
  location?: string;
  /** Absent if it is too large. */
  text?: string;
}

const DEADLINE = 30 * SECOND;
const MAX_ANSWER = 1024 * 1024;
const MAX_QUOTED = 400;
const TOKENS = /\b(?:hv[sbr]\.|eyJ)[\w.-]{16,}/g;
const UNTRUSTED = /^(?:UNABLE_TO_(?:GET|VERIFY)|SELF_SIGNED|DEPTH_ZERO|CERT_SIGNATURE)/;

async function openTcp({ address, port }: { address: string; port: number }, signal: AbortSignal): Promise<Socket> {
  const socket = connectTcp({ host: address, port, noDelay: true });
  socket.on('error', () => {});
  onAbort(signal, () => socket.destroy());
  await once(socket, 'connect', { signal });
  return socket;
}

const openDirectly = avoidingLinkLocal(openTcp, resolveName);

/** The socket is closed when the signal aborts. */
async function open({ server, serverName, tls, proxy }: VaultEndpoint, signal: AbortSignal): Promise<Socket> {
  const address = hostOf(server);
  let socket: Socket;
  if (proxy && !(isIP(address) && isLinkLocal(address))) {
    const toProxy = await openTcp({ address: hostOf(proxy.url), port: portOf(proxy.url) }, signal);
    socket = await tunnel(toProxy, proxy.url, server, { secureContext: proxy.tls }, signal);
  } else socket = await openDirectly({ address, port: portOf(server) }, signal);
  if (server.protocol === 'http:') return socket;
  const host = serverName ?? address;
  const secure = connectTls({ socket, host, servername: isIP(host) ? undefined : host, secureContext: tls });
  secure.on('error', () => {});
  await once(secure, 'secureConnect', { signal });
  return secure;
}

async function exchange(endpoint: VaultEndpoint, url: URL, call: VaultCall, signal: AbortSignal): Promise<Reply> {
  const socket = await open(endpoint, signal);
  const { token, namespace, body } = call;
  const headers = {
    host: url.host,
    'x-vault-request': 'true',
    ...(token && { 'x-vault-token': token }),
    ...(namespace && { 'x-vault-namespace': namespace }),
    ...(body && { 'content-type': 'application/json' }),
  };
  const path = url.pathname + url.search;
  const asking = request({ method: body ? 'POST' : 'GET', path, headers, createConnection: () => socket });
  asking.on('error', () => {}).end(body && JSON.stringify(body));
  const [response] = (await once(asking, 'response', { signal })) as [IncomingMessage];
  const reply = { status: response.statusCode ?? 0, location: response.headers.location };
  let text = '';
  for await (const chunk of response.setEncoding('utf8')) if ((text += String(chunk)).length > MAX_ANSWER) return reply;
  return { ...reply, text };
}

function whyUnreachable(error: unknown): string {
  const { code = '', reason } = error as { code?: string; reason?: string };
  if (code.startsWith('HPE_')) return 'its answer is not HTTP. Check spec.vault.server.';
  if (code === 'ERR_TLS_CERT_ALTNAME_INVALID')
    return 'its certificate is for another name. Correct spec.vault.server, or set spec.vault.serverName.';
  if (UNTRUSTED.test(code))
    return 'its certificate is not trusted. Give its CA in spec.vault.caBundle or spec.vault.caBundleSecretRef.';
  if (code.endsWith('CERTIFICATE_REQUIRED'))
    return 'it requires a client certificate. Set spec.vault.clientCertSecretRef and spec.vault.clientKeySecretRef.';
  if (code === 'ERR_SSL_WRONG_VERSION_NUMBER') return 'it does not speak TLS. Check spec.vault.server.';
  return `${printable(reason ?? messageOf(error))}.`;
}

async function send(endpoint: VaultEndpoint, url: URL, call: VaultCall): Promise<Reply> {
  const attempt = childController(endpoint.signal);
  const cancelDeadline = endpoint.clock.after(DEADLINE, () => attempt.abort());
  try {
    return await unlessAborted(exchange(endpoint, url, call, attempt.signal), attempt.signal);
  } catch (error) {
    const why = attempt.signal.aborted ? `it did not answer within ${DEADLINE / SECOND}s.` : whyUnreachable(error);
    throw new VaultError(`Vault at ${url.origin} cannot be used: ${why}`);
  } finally {
    cancelDeadline();
    attempt.abort();
  }
}

/** Where to ask again. Never another scheme, host or port: the call carries a credential. */
export function redirectOf(from: URL, { status, location }: Pick<Reply, 'status' | 'location'>): URL | undefined {
  if (![307, 308].includes(status) || !location || !URL.canParse(location, from.href)) return undefined;
  const to = new URL(location, from);
  return to.origin === from.origin && to.protocol === from.protocol ? to : undefined;
}

/** Vault's own words, on one line. A proxy in front of it may have echoed a credential. */
function errorsIn(answer: unknown, { token, secret }: VaultCall): string | undefined {
  const errors = listAt(answer, 'errors');
  if (errors.length === 0 || !errors.every((each) => typeof each === 'string')) return undefined;
  let text = errors.join('; ');
  for (const hidden of [token, secret]) if (hidden) text = text.replaceAll(hidden, '(hidden)');
  text = text
    .replace(TOKENS, '(hidden)')
    .replace(/^\d+ errors? occurred:\n\t\* /, '')
    .replaceAll('\n\t* ', '; ')
    .replace(/\s+/g, ' ')
    .trim();
  return printable(JSON.stringify(text.length > MAX_QUOTED ? `${text.slice(0, MAX_QUOTED)}...` : text));
}

export function notVault({ server }: VaultEndpoint, what: string): VaultError {
  return new VaultError(
    `${server.origin} does not answer as Vault does: ${what}. Check spec.vault.server and its paths.`,
  );
}

/** The JSON object that Vault answers with. Throws a VaultError. */
export async function callVault(endpoint: VaultEndpoint, call: VaultCall): Promise<Record<string, unknown>> {
  const url = new URL(endpoint.server);
  url.pathname = url.pathname.replace(/\/$/, '') + call.path;
  const first = await send(endpoint, url, call);
  const redirect = redirectOf(url, first);
  const { status, text } = redirect ? await send(endpoint, redirect, call) : first;
  if (status >= 300 && status < 400) {
    const fix = "Set spec.vault.server to Vault's active node, or have its standbys forward requests.";
    throw new VaultError(`Vault at ${url.origin} answers with a redirect, which is not followed. ${fix}`);
  }
  if (text === undefined) throw notVault(endpoint, 'the answer is larger than 1 MiB');
  const answer = parseJson(text);
  const errors = status >= 400 && errorsIn(answer, call);
  if (errors) throw new VaultError(`Vault answered ${call.path} with ${status}: ${errors}.`, status);
  if (status !== 200 && !call.accept?.includes(status)) throw notVault(endpoint, `${call.path} gives status ${status}`);
  if (!isRecord(answer)) throw notVault(endpoint, `${call.path} gives no JSON object`);
  return answer;
}
