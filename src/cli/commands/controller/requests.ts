// The Certificate issuer with CertificateRequests. It is loaded only with --enable-certificate-requests.
import { SignerNames } from '../../../api/signer-names.ts';
import { exportRequestGauges, requestCounter } from '../../../issuer/controllers/requests/gauges.ts';
import { RequestController } from '../../../issuer/controllers/requests/request-controller.ts';
import { RequestIndex } from '../../../issuer/controllers/requests/request-index.ts';
import { RequestRouter } from '../../../issuer/controllers/requests/request-router.ts';
import { enableRequestSignerTypes } from '../../../issuer/signers/request-types.ts';
import { start as startIssuer } from './certificates.ts';
import type { StartFeature } from './wiring.ts';

export const start: StartFeature = (runtime, injector) => {
  const { values, settings, client, clock, listerWatcher, manager, metrics } = runtime;
  enableRequestSignerTypes();
  const index = new RequestIndex();
  const issuer = startIssuer(runtime, injector, new RequestRouter(index, settings, values['auto-approve']));
  const controller = new RequestController(manager, issuer, {
    listerWatcher,
    scope: settings.scope,
    index,
    names: new SignerNames(client, clock),
    approves: values['auto-approve'] ? values['approve-signer-names'] : [],
    count: requestCounter(metrics),
  });
  exportRequestGauges(() => controller.waiting(), metrics);
  return issuer;
};
