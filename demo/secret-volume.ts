import { setTimeout as sleep } from 'node:timers/promises';
import type { Api, KubeObject, WebhookServer } from '../harness/index.ts';

export const keyPairOf = ({ data }: KubeObject) => ({ cert: atob(data['tls.crt']), key: atob(data['tls.key']) });

/** Has a server follow a Secret until the demo ends. Like a kubelet, it looks only now and then, so the server lags. */
export function mountSecret(api: Api, secret: KubeObject, server: WebhookServer): void {
  void (async () => {
    for (let loaded; ; await sleep(1000, undefined, { ref: false })) {
      // A volume keeps its files while the API server does not answer.
      const current = await api.get(secret).catch(() => undefined);
      if (!current || current.data['tls.crt'] === loaded) continue;
      loaded = current.data['tls.crt'];
      server.setCertificate(keyPairOf(current));
    }
  })();
}
