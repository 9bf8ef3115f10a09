import { at, listAt, stringAt } from '../base/json.ts';
import { quote } from '../base/text.ts';
import type { NamespacedName } from '../kube/names.ts';
import { hostOf, portOf } from '../kube/client/proxy.ts';
import type { KubeObject } from '../kube/resource.ts';
import { type Field, readField } from '../pki/field.ts';
import {
  API_SERVICES,
  CRDS,
  MUTATING_WEBHOOKS,
  type TargetKind,
  VALIDATING_WEBHOOKS,
} from '../injector/targets/kinds.ts';
import { type Interceptor, toInterceptor } from './admission.ts';

/** A server that the API server calls on behalf of an object. */
export interface Server {
  /** The API server has another client for each. */
  role: 'admission webhook' | 'conversion webhook' | 'aggregated API';
  /** Absent for a URL. */
  service?: NamespacedName;
  /** The name that the API server sends as SNI, and looks for in the certificate. */
  host: string;
  port: number;
  /** Absent when the API server verifies nothing. */
  bundle?: Field;
  /** A JSON pointer to its client configuration. */
  pointer: string;
  /** Those of all the webhooks that it stands for. */
  pointers: string[];
  /** Starts a message when the object's other webhooks are not concerned. */
  prefix: string;
  /** Those of its webhooks that could block their own repair. */
  interceptors: Interceptor[];
}

const HTTPS = 443;

function serverAt(role: Server['role'], config: unknown, pointer: string): Server[] {
  const bundle =
    at(config, 'insecureSkipTLSVerify') === true
      ? undefined
      : readField(Buffer.from(stringAt(config, 'caBundle') ?? '', 'base64'));
  const common = { role, bundle, pointer, pointers: [pointer], prefix: '', interceptors: [] };
  const [namespace, name] = ['namespace', 'name'].map((key) => stringAt(config, 'service', key));
  if (namespace && name) {
    const port = Number(at(config, 'service', 'port') ?? HTTPS);
    return [{ ...common, service: { namespace, name }, host: `${name}.${namespace}.svc`, port }];
  }
  const url = URL.parse(stringAt(config, 'url') ?? '');
  return url ? [{ ...common, host: hostOf(url), port: portOf(url) }] : [];
}

/** Webhooks that call one server with one bundle count once. */
function webhookServers(object: KubeObject): Server[] {
  const groups = new Map<string, { server: Server; names: string[] }>();
  // Equal fields are one object, by `readField`.
  const bundleIds = new Map<Field | undefined, number>();
  listAt(object, 'webhooks').forEach((webhook, index) => {
    const [server] = serverAt('admission webhook', at(webhook, 'clientConfig'), `/webhooks/${index}/clientConfig`);
    if (!server) return;
    if (!bundleIds.has(server.bundle)) bundleIds.set(server.bundle, index);
    const id = `${server.host} ${server.port} ${Boolean(server.service)} ${bundleIds.get(server.bundle)}`;
    const group = groups.get(id) ?? { server, names: [] };
    groups.set(id, group);
    if (group.server !== server) group.server.pointers.push(server.pointer);
    group.names.push(quote(stringAt(webhook, 'name') ?? ''));
    const interceptor = toInterceptor(webhook, `/webhooks/${index}`);
    if (interceptor) group.server.interceptors.push(interceptor);
  });
  return [...groups.values()].map(({ server, names: [first, ...others] }) => ({
    ...server,
    prefix: groups.size === 1 ? '' : `Webhook ${first}${others.length > 0 ? ` and ${others.length} more` : ''}: `,
  }));
}

export function serversOf(kind: TargetKind, object: KubeObject): Server[] {
  if (kind === VALIDATING_WEBHOOKS || kind === MUTATING_WEBHOOKS) return webhookServers(object);
  if (kind === API_SERVICES) return serverAt('aggregated API', object.spec, '/spec');
  if (kind !== CRDS || kind.paths(object).length === 0) return [];
  return serverAt(
    'conversion webhook',
    at(object, 'spec', 'conversion', 'webhook', 'clientConfig'),
    '/spec/conversion/webhook/clientConfig',
  );
}

/** A field with no bytes at all. For that alone the API server falls back on its system's roots. */
export function isBlank({ certificates, canonical }: Field): boolean {
  return certificates.length === 0 && canonical;
}
