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

/** A server that the API server calls on behalf of an object. */
export interface Server {
  /** Absent for a URL. */
  service?: NamespacedName;
  /** The name that the API server sends as SNI, and looks for in the certificate. */
  host: string;
  port: number;
  /** Absent when the API server verifies nothing. */
  bundle?: Field;
  /** A JSON pointer to its client configuration. */
  pointer: string;
  /** Starts a message when the object's other webhooks are not concerned. */
  prefix: string;
}

const HTTPS = 443;

function calleeAt(config: unknown, pointer: string): Server[] {
  const bundle =
    at(config, 'insecureSkipTLSVerify') === true
      ? undefined
      : readField(Buffer.from(stringAt(config, 'caBundle') ?? '', 'base64'));
  const common = { bundle, pointer, prefix: '' };
  const [namespace, name] = ['namespace', 'name'].map((key) => stringAt(config, 'service', key));
  if (namespace && name) {
    const port = Number(at(config, 'service', 'port') ?? HTTPS);
    return [{ ...common, service: { namespace, name }, host: `${name}.${namespace}.svc`, port }];
  }
  const url = URL.parse(stringAt(config, 'url') ?? '');
  return url ? [{ ...common, host: hostOf(url), port: portOf(url) }] : [];
}

/** Webhooks that call one server with one bundle count once. */
function webhookCallees(object: KubeObject): Server[] {
  const webhooks = listAt(object, 'webhooks');
  const groups: { callee: Server; names: string[] }[] = [];
  webhooks.forEach((webhook, index) => {
    const [callee] = calleeAt(at(webhook, 'clientConfig'), `/webhooks/${index}/clientConfig`);
    if (!callee) return;
    const name = quote(stringAt(webhook, 'name') ?? '');
    // Equal fields are one object, by `readField`.
    const twin = groups.find((group) =>
      (['host', 'port', 'bundle'] as const).every((key) => group.callee[key] === callee[key]),
    );
    if (twin) twin.names.push(name);
    else groups.push({ callee, names: [name] });
  });
  return groups.map(({ callee, names: [first, ...others] }) => ({
    ...callee,
    prefix: groups.length === 1 ? '' : `Webhook ${first}${others.length > 0 ? ` and ${others.length} more` : ''}: `,
  }));
}

export function serversOf(kind: TargetKind, object: KubeObject): Server[] {
  if (kind === VALIDATING_WEBHOOKS || kind === MUTATING_WEBHOOKS) return webhookCallees(object);
  if (kind === API_SERVICES) return calleeAt(object.spec, '/spec');
  if (kind !== CRDS || kind.paths(object).length === 0) return [];
  return calleeAt(at(object, 'spec', 'conversion', 'webhook', 'clientConfig'), '/spec/conversion/webhook/clientConfig');
}

/** A field with no bytes at all. For that alone the API server falls back on its system's roots. */
export function isBlank({ certificates, canonical }: Field): boolean {
  return certificates.length === 0 && canonical;
}
