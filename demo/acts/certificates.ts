import { readFileSync } from 'node:fs';
import { parseAllDocuments } from 'yaml';
import { installCertificateCrds } from '../../harness/certificate-crds.ts';
import {
  admissionCall,
  eventually,
  eventuallyPasses,
  namespace,
  READ,
  ref,
  rule,
  startController,
  startWebhook,
  UPSTREAM_PERMISSIONS,
  type KubeObject,
} from '../../harness/index.ts';
import { command, quote, say, worked } from '../narration.ts';
import { mountSecret } from '../secret-volume.ts';
import type { Act } from '../stage.ts';
import { ISSUER_RULES } from './issuer.ts';

const KINDS = ['certificates', 'issuers', 'clusterissuers'];
const RULES = [
  rule('cert-manager.io', KINDS, READ),
  rule(
    'cert-manager.io',
    KINDS.map((kind) => `${kind}/status`),
    ['patch'],
  ),
  rule('', ['secrets'], ['create', 'update', 'delete']),
  rule('coordination.k8s.io', ['leases'], READ, ['cert-manager-controller']),
];

export const certificates: Act = {
  title: 'Install an operator that asks for cert-manager, without it',
  async play(stage) {
    const { cluster } = stage;
    const { api } = cluster;
    const rules = [...UPSTREAM_PERMISSIONS.rules, ...ISSUER_RULES, ...RULES];
    await Promise.all([stage.controller.stop(), cluster.controller.setPermissions({ ...UPSTREAM_PERMISSIONS, rules })]);
    command('kubectl apply -f config/certificates/crds.yaml');
    await installCertificateCrds(api);
    const args = ['--enable-issuer', '--enable-certificate-issuer'];
    command(`cainjector --leader-elect=false ${args.join(' ')} &`);
    stage.controller = await startController({ kubeconfig: cluster.controller.kubeconfig, args });

    const manifest = readFileSync(new URL('../operator.yaml', import.meta.url), 'utf8');
    const [issuer, certificate, configuration] = parseAllDocuments(manifest).map((document) => document.toJS());
    const { service } = configuration.webhooks[0].clientConfig;
    await api.create(namespace(service.namespace));
    const server = await startWebhook(api, service);
    // A local server cannot count on port 443.
    service.port = server.port;
    const secret = ref('Secret', certificate.spec.secretName, service.namespace);
    mountSecret(api, secret, server);

    say('It has what kubebuilder makes: a self-signed Issuer, a Certificate, and a webhook annotated inject-ca-from.');
    command('kubectl apply -f demo/operator.yaml');
    for (const object of [issuer, certificate, configuration]) await api.create(object);
    const isReady = ({ type, status }: KubeObject): boolean => type === 'Ready' && status === 'True';
    const ready = async () => (await api.get(certificate)).status?.conditions.find(isReady);
    const { message } = await eventually(ready, { what: 'the Certificate to be Ready' });
    quote(`Certificate ${certificate.metadata.name}  Ready  ${message}`);
    await eventuallyPasses(() => admissionCall(api, configuration), { what: "the operator's webhook to be called" });
    worked("The API server called the operator's webhook, and no cert-manager runs.");
    stage.operator = { server, configuration, certificate, secret };
  },
};
