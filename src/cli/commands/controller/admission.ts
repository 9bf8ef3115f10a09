// The admission webhook inside the controller. It is loaded only when it has an address to listen on.
import { openWebhook } from '../../../admission/webhook.ts';
import { SignerNames } from '../../../api/signer-names.ts';
import { apiServerClock } from '../../../issuer/api-server-clock.ts';
import type { ListenAddress } from '../../../serving/listener.ts';
import type { Runtime } from './wiring.ts';

export function open(runtime: Runtime, address: ListenAddress, podNamespace?: string): ReturnType<typeof openWebhook> {
  const { values, client, listerWatcher, clock, log, manager, metrics } = runtime;
  const namespace = podNamespace ?? values['cluster-resource-namespace'];
  return openWebhook(manager, {
    client,
    listerWatcher,
    clock: apiServerClock(clock, client, log),
    metrics,
    address,
    service: values['webhook-service'] ?? { namespace, name: 'cainjector-webhook' },
    configuration: values['webhook-configuration-name'],
    names: new SignerNames(client, clock),
  });
}
