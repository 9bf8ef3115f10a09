import type { Flags } from './flags.ts';
import { boolean, commaList, listenAddress, matching, namespacedName, objectName } from './values.ts';

const group = 'CertificateRequests';
const signerName = matching(
  'SIGNER',
  'RESOURCE.GROUP/*, RESOURCE.GROUP/NAMESPACE.NAME or RESOURCE.GROUP/NAME, such as issuers.cert-manager.io/*; or * for all',
  (text) => /^(\*|[-a-z0-9]+\.[-a-z0-9.]+\/(\*|[-a-z0-9.]+))$/.test(text),
);

export const REQUEST_FLAGS = {
  'enable-certificate-requests': {
    type: boolean,
    default: 'false',
    key: 'enableCertificateRequests',
    group,
    help: 'Serve CertificateRequests, and with them external issuers, Vault and approval.',
  },
  'auto-approve': {
    type: boolean,
    default: 'true',
    key: 'autoApprove',
    group,
    help: 'Approve the requests for --approve-signer-names. With false none is, and every issuance goes through a request.',
  },
  'approve-signer-names': {
    type: commaList(signerName),
    default: 'issuers.cert-manager.io/*,clusterissuers.cert-manager.io/*',
    key: 'approveSignerNames',
    group,
    help: 'The issuers whose requests are approved.',
  },
  'webhook-listen-address': {
    type: listenAddress,
    key: 'webhookListenAddress',
    group,
    help: 'Where to serve the admission webhook; 0 for nowhere. The default is :10250 in a Pod, and 0 elsewhere.',
  },
  'webhook-service': {
    type: namespacedName,
    key: 'webhookService',
    group,
    help: "The webhook's Service. Its certificate is kept beside it, in NAME-tls. The default is cainjector-webhook in the Pod's namespace.",
  },
  'webhook-configuration-name': {
    type: objectName,
    default: 'cainjector-webhook',
    key: 'webhookConfigurationName',
    group,
    help: 'The name of its MutatingWebhookConfiguration and its ValidatingWebhookConfiguration.',
  },
} satisfies Flags;
