import type { IngressSettings } from '../../api/ingress.ts';
import type { Flags, Values } from './flags.ts';
import { anyText, boolean, commaList } from './values.ts';

const group = 'Ingresses and Gateways';

/** All but the first have the names and defaults of cert-manager's controller. */
export const INGRESS_FLAGS = {
  'enable-ingress-certificates': {
    type: boolean,
    default: 'false',
    key: 'enableIngressCertificates',
    group,
    help: 'Make the Certificates that Ingresses, Gateways and ListenerSets ask for by annotation.',
  },
  'default-issuer-name': {
    type: anyText('NAME'),
    default: '',
    key: 'ingressShimConfig.defaultIssuerName',
    group,
    help: 'The issuer for an Ingress that asks for a certificate and names none.',
  },
  'default-issuer-kind': {
    type: anyText('KIND'),
    default: 'Issuer',
    key: 'ingressShimConfig.defaultIssuerKind',
    group,
    help: "That issuer's kind: Issuer or ClusterIssuer.",
  },
  'default-issuer-group': {
    type: anyText('GROUP'),
    default: 'cert-manager.io',
    key: 'ingressShimConfig.defaultIssuerGroup',
    group,
    help: 'The group of any issuer for which no annotation gives one.',
  },
  'auto-certificate-annotations': {
    type: commaList(anyText('KEY')),
    default: 'kubernetes.io/tls-acme',
    key: 'ingressShimConfig.defaultAutoCertificateAnnotations',
    group,
    help: 'An Ingress on which one of these is "true" asks the default issuer.',
  },
  'extra-certificate-annotations': {
    type: commaList(anyText('KEY')),
    default: '',
    key: 'ingressShimConfig.extraCertificateAnnotations',
    group,
    help: 'Annotations to copy to the Certificates.',
  },
  'gateway-api-extra-protocols': {
    type: commaList(anyText('PROTOCOL')),
    default: '',
    key: 'gatewayAPI.extraProtocols',
    group,
    help: 'Listener protocols that get a Certificate, besides HTTPS and TLS.',
  },
} satisfies Flags;

export function ingressSettingsFrom(values: Values<typeof INGRESS_FLAGS>): IngressSettings {
  return {
    defaultIssuer: {
      name: values['default-issuer-name'],
      kind: values['default-issuer-kind'],
      group: values['default-issuer-group'],
    },
    autoAnnotations: values['auto-certificate-annotations'],
    extraAnnotations: values['extra-certificate-annotations'],
    extraProtocols: values['gateway-api-extra-protocols'],
  };
}
