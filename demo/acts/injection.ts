import {
  admissionCall,
  eventuallyPasses,
  INJECT_FROM_SECRET,
  fromSecret,
  nameOf,
  startController,
  waitForBundle,
  waitForEvent,
} from '../../harness/index.ts';
import { command, quote, worked } from '../narration.ts';
import type { Act } from '../stage.ts';

export const injection: Act = {
  title: 'Run cainjector, and annotate the webhook',
  async play(stage) {
    const { cluster, configuration, secret, ca } = stage;
    command('cainjector --leader-elect=false &');
    stage.controller = await startController({ kubeconfig: cluster.controller.kubeconfig });

    command(`kubectl annotate validatingwebhookconfiguration demo ${INJECT_FROM_SECRET}=${nameOf(secret)}`);
    await cluster.api.annotate(configuration, fromSecret(secret));
    await waitForBundle(cluster.api, configuration, [ca]);
    worked('The caBundle holds the CA, and an Event says so:');
    const event = await waitForEvent(cluster.api, configuration, 'Injected');
    quote(`${event.type}  ${event.reason}  ${event.message}`);

    await eventuallyPasses(() => admissionCall(cluster.api, configuration), { what: 'the webhook to be called' });
    worked('Creating a ConfigMap works: the API server called the webhook.');
  },
};
