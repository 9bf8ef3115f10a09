import { quote } from '../../base/text.ts';
import { keyOf } from '../../kube/names.ts';
import type { ServerFacts } from '../facts.ts';
import { type Finding, finding } from '../finding.ts';
import type { ServicePort } from '../inputs/objects.ts';

const KUBERNETES_PROTOCOLS = new Map([
  ['kubernetes.io/h2c', 'http2'],
  ['kubernetes.io/ws', 'http'],
  ['kubernetes.io/wss', 'https'],
]);
const PLAINTEXT = ['http', 'http2', 'grpc'];

/** Whether a service mesh takes the port for plaintext. */
export function isPlaintext({ protocol, appProtocol, name }: ServicePort): boolean {
  if (protocol === 'UDP') return false;
  const declared = (appProtocol || name).toLowerCase();
  // `grpc-web` needs no case of its own: cut at the dash it is `grpc`, which is plaintext too.
  return PLAINTEXT.includes(KUBERNETES_PROTOCOLS.get(declared) ?? declared.replace(/-.*/s, ''));
}

export function plaintextPort({ server: { service }, route: { port } }: ServerFacts): Finding[] {
  if (!service || !port || !isPlaintext(port)) return [];
  const by = port.appProtocol ? `appProtocol ${quote(port.appProtocol)}` : `name ${quote(port.name)}`;
  const message = `Port ${port.port} of Service ${keyOf(service)} is declared as plaintext by its ${by}, so a service mesh would break the TLS call.`;
  return [finding('warning', 'PlaintextPort', `${message} Set appProtocol: https on it.`)];
}
