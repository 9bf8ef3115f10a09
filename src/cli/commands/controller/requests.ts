// The Certificate issuer with CertificateRequests. It is loaded only with --enable-certificate-requests.
import { enableRequestSignerTypes } from '../../../issuer/signers/request-types.ts';
import { start as startIssuer } from './certificates.ts';
import type { StartFeature } from './wiring.ts';

export const start: StartFeature = (runtime, injector) => {
  enableRequestSignerTypes();
  return startIssuer(runtime, injector);
};
