import type { Flags } from './flags.ts';
import { boolean } from './values.ts';

const group = 'CertificateRequests';

export const REQUEST_FLAGS = {
  'enable-certificate-requests': {
    type: boolean,
    default: 'false',
    key: 'enableCertificateRequests',
    group,
    help: 'Serve CertificateRequests, and with them external issuers, Vault and approval.',
  },
} satisfies Flags;
