// What operators install to get their webhooks a certificate, in the proportions of public ones.
import {
  conversionCrd,
  fromCertificate,
  mutatingWebhook,
  ref,
  validatingWebhook,
  type KubeObject,
} from '../harness/index.ts';
import { TARGET_LABEL } from './arrivals.ts';

export interface Operator {
  namespace: string;
  /** Issuers and Certificates. */
  requests: KubeObject[];
  /** The Secret that its webhook would mount. */
  servingSecret: KubeObject;
  targets: KubeObject[];
}

/** Of 30 operators, 18 have a self-signed leaf and 12 a CA with a leaf under it. 8 have a second leaf: 50 Certificates. */
export function operator(index: number, namespace = `operator-${index}`): Operator {
  const object = (kind: string, name: string, spec: KubeObject): KubeObject => ({
    apiVersion: 'cert-manager.io/v1',
    kind,
    metadata: { name, namespace },
    spec,
  });
  const hasCa = index % 5 < 2;
  const leaf = (name: string): KubeObject =>
    object('Certificate', name, {
      secretName: `${name}-tls`,
      dnsNames: [`${name}.${namespace}.svc`, `${name}.${namespace}.svc.cluster.local`],
      issuerRef: { name: hasCa ? 'root' : 'self-signed' },
    });
  const root = { isCA: true, commonName: `${namespace} root`, duration: '43800h', secretName: 'root' };
  const ca = [
    object('Certificate', 'root', { ...root, issuerRef: { name: 'self-signed' } }),
    object('Issuer', 'root', { ca: { secretName: 'root' } }),
  ];
  const serving = leaf('webhook');
  const target = {
    name: namespace,
    annotations: fromCertificate(serving),
    labels: { [TARGET_LABEL]: 'true' },
    clientConfig: { service: { namespace, name: 'webhook' } },
    webhooks: 2,
  };
  return {
    namespace,
    requests: [
      object('Issuer', 'self-signed', { selfSigned: {} }),
      ...(hasCa ? ca : []),
      serving,
      ...(index % 30 < 8 ? [leaf('metrics')] : []),
    ],
    servingSecret: ref('Secret', 'webhook-tls', namespace),
    targets: [validatingWebhook(target), mutatingWebhook(target), ...(index % 3 === 0 ? [conversionCrd(target)] : [])],
  };
}
