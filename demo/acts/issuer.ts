import {
  admissionCall,
  eventuallyPasses,
  READ,
  ref,
  rule,
  startController,
  startWebhook,
  UPSTREAM_PERMISSIONS,
  validatingWebhook,
  waitForEvent,
} from '../../harness/index.ts';
import { command, quote, say, worked } from '../narration.ts';
import { mountSecret } from '../secret-volume.ts';
import type { Act } from '../stage.ts';

export const ISSUER_RULES = [rule('', ['services'], READ), rule('', ['secrets'], ['create', 'update'])];

export const issuer: Act = {
  title: 'Install a second webhook, with no CA and no cert-manager',
  async play(stage) {
    const { cluster } = stage;
    const { api } = cluster;
    const rules = [...UPSTREAM_PERMISSIONS.rules, ...ISSUER_RULES];
    await Promise.all([stage.controller.stop(), cluster.controller.setPermissions({ ...UPSTREAM_PERMISSIONS, rules })]);
    command('cainjector --leader-elect=false --enable-issuer &');
    stage.controller = await startController({ kubeconfig: cluster.controller.kubeconfig, args: ['--enable-issuer'] });

    const server = await startWebhook(api, { namespace: 'demo', name: 'issued' });
    const { clientConfig, service } = server;
    const configuration = await api.create(validatingWebhook({ name: 'issued', clientConfig, intercept: true }));
    command('kubectl annotate service -n demo issued cainjector/serving-secret=issued-tls');
    await api.annotate(service, { 'cainjector/serving-secret': 'issued-tls' });
    const event = await waitForEvent(api, service, 'Issued');
    quote(`${event.type}  ${event.reason}  ${event.message}`);

    say('The server loads tls.crt and tls.key from that Secret, as a Pod would from its volume.');
    mountSecret(api, ref('Secret', 'issued-tls', 'demo'), server);
    command('kubectl annotate validatingwebhookconfiguration issued cainjector/sources=secret:demo/issued-tls');
    await api.annotate(configuration, { 'cainjector/sources': 'secret:demo/issued-tls' });
    await eventuallyPasses(() => admissionCall(api, configuration), { what: 'the second webhook to be called' });
    worked('The API server called it. Two annotations were all it took, and cainjector renews both certificates.');
  },
};
