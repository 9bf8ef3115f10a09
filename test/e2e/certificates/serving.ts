// Webhook servers that mount a Certificate's Secret, and the API server's calls to them.
import { setTimeout as sleep } from 'node:timers/promises';
import { onTestFinished } from 'vitest';
import { Traffic } from '../../../demo/traffic.ts';
import {
  admissionCall,
  eventuallyPasses,
  fromCertificate,
  type KubeObject,
  READ,
  rule,
  type TestCluster,
  validatingWebhook,
  type WebhookServer,
} from '../../../harness/vitest.ts';
import { PERMISSIONS, type Tenant } from './objects.ts';

export function servingIn(cluster: TestCluster, tenant: () => Tenant) {
  /** Has the server load each certificate of a Secret `delay` milliseconds after it appears. Returns those that it loaded. */
  function mount(server: WebhookServer, secretName: string, delay: number, keys = () => ['tls.crt', 'tls.key']) {
    const [seen, loaded] = [new Set<string>(), new Set<string>()];
    const stop = new AbortController();
    const following = (async () => {
      for (; !stop.signal.aborted; await sleep(50)) {
        const { data = {} } = (await cluster.api.find(tenant().secretRef(secretName))) ?? {};
        const [cert, key] = keys().map((name) => Buffer.from(data[name] ?? '', 'base64').toString());
        if (!cert || seen.has(cert)) continue;
        const load = () => (server.setCertificate({ cert, key }), loaded.add(cert));
        if (seen.add(cert).size === 1) load();
        else setTimeout(load, delay);
      }
    })();
    onTestFinished(() => (stop.abort(), following));
    return loaded;
  }

  /** A Certificate with a server that mounts it, and a webhook that trusts only what `ca.crt` holds. */
  async function webhook(name: string, spec: object, delay = 0) {
    const server = await cluster.startWebhook({ namespace: tenant().name });
    const certificate = await tenant().certificate(name, { dnsNames: server.hosts, ...spec });
    const annotations = { ...fromCertificate(certificate), 'cainjector/rotation': 'replace' };
    const target = await cluster.api.create(
      validatingWebhook({ clientConfig: server.clientConfig, intercept: true, annotations }),
    );
    return { certificate, target, loaded: mount(server, `${name}-tls`, delay) };
  }

  /** Calls the webhooks from their first success until `during` ends. Fails if any call did. */
  async function withTraffic(webhooks: { target: KubeObject }[], during: () => Promise<unknown>) {
    for (const { target } of webhooks) await eventuallyPasses(() => admissionCall(cluster.api, target));
    const traffic = webhooks.map(({ target }) => new Traffic(cluster.api, target));
    try {
      await during();
      await Promise.all(traffic.map((calls) => calls.more(10)));
    } finally {
      await Promise.all(traffic.map((calls) => calls.stop()));
    }
  }

  async function denyInjection() {
    const rules = PERMISSIONS.rules.map((each) =>
      each.apiGroups[0] === 'admissionregistration.k8s.io' ? rule(each.apiGroups[0], each.resources, READ) : each,
    );
    const allow = () => cluster.controller.setPermissions(PERMISSIONS);
    onTestFinished(allow);
    await cluster.controller.setPermissions({ ...PERMISSIONS, rules });
    return allow;
  }

  return { mount, webhook, withTraffic, denyInjection };
}
