// The way through a Service: whether it exists, has the port, and what it says of the port's protocol.
import { at, listAt, stringAt } from '../base/json.ts';
import { quote } from '../base/text.ts';
import type { KubeObject } from '../kube/resource.ts';
import { type Remark, remark } from './finding.ts';
import { someOf } from '../pki/verify.ts';

export interface ServicePort {
  port: number;
  name: string;
  protocol: string;
  appProtocol?: string;
}

export interface Service {
  externalName?: string;
  clusterIp?: string;
  ports: ServicePort[];
}

export interface Passage {
  remarks: Remark[];
  /** The port whose endpoints take the call. An ExternalName has none. */
  port?: ServicePort;
  /** What the API server dials, if it gets that far. */
  address?: string;
}

const KUBERNETES_PROTOCOLS = new Map([
  ['kubernetes.io/h2c', 'http2'],
  ['kubernetes.io/ws', 'http'],
  ['kubernetes.io/wss', 'https'],
]);
const PLAINTEXT = ['http', 'http2', 'grpc'];

export function toService({ spec }: KubeObject): Service {
  return {
    externalName: at(spec, 'type') === 'ExternalName' ? stringAt(spec, 'externalName') : undefined,
    clusterIp: stringAt(spec, 'clusterIP'),
    ports: listAt(spec, 'ports').map((port) => ({
      port: Number(at(port, 'port')),
      name: stringAt(port, 'name') ?? '',
      protocol: stringAt(port, 'protocol') || 'TCP',
      appProtocol: stringAt(port, 'appProtocol'),
    })),
  };
}

/** Whether a service mesh takes the port for plaintext. */
export function isPlaintext({ protocol, appProtocol, name }: ServicePort): boolean {
  if (protocol === 'UDP') return false;
  const declared = (appProtocol || name).toLowerCase();
  // `grpc-web` needs no case of its own: cut at the dash it is `grpc`, which is plaintext too.
  return PLAINTEXT.includes(KUBERNETES_PROTOCOLS.get(declared) ?? declared.replace(/-.*/s, ''));
}

function plaintextRemarks(what: string, port: ServicePort | undefined): Remark[] {
  if (!port || !isPlaintext(port)) return [];
  const by = port.appProtocol ? `appProtocol ${quote(port.appProtocol)}` : `name ${quote(port.name)}`;
  const message = `Port ${port.port} of ${what} is declared as plaintext by its ${by}, so a service mesh would break the TLS call.`;
  return [remark('warning', 'PlaintextPort', `${message} Set appProtocol: https on it.`)];
}

/** Follows a call to a port of a Service, as the API server resolves it. `what` names the Service. */
export function passageThrough(what: string, { externalName, clusterIp, ports }: Service, number: number): Passage {
  const port = ports.find((each) => each.port === number && each.protocol === 'TCP');
  const remarks = plaintextRemarks(what, port);
  // The API server dials an ExternalName at the port that it was given, declared or not.
  if (externalName) return { remarks, address: externalName };
  if (!port) {
    const has = someOf(ports.map((each) => `${each.port}/${each.protocol}`)) || 'none';
    const fix = "Name the Service's port, not its targetPort, in service.port (443 when left out), or add the port.";
    return { remarks: [remark('error', 'PortMissing', `${what} has no TCP port ${number} (it has ${has}). ${fix}`)] };
  }
  if (clusterIp !== 'None') return { remarks, port, address: clusterIp };
  const headless =
    `${what} is headless, so it has no address to dial and its certificate is not verified. ` +
    'The API server reaches it only with --enable-aggregator-routing; else give it a cluster IP.';
  return { remarks: [...remarks, remark('warning', 'Unreachable', headless)], port };
}
