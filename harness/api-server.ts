import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Api } from './api.ts';
import { AUDIT_POLICY, AuditLog } from './audit.ts';
import { makeCa } from './certificates.ts';
import { ref } from './kinds.ts';
import { freePort } from './ports.ts';
import { Server } from './server.ts';
import { tool } from './tools/tool.ts';

/** The user name of the controller's identity. */
export const CONTROLLER_USER = 'cainjector';

/** A kube-apiserver with its keys, tokens and audit log under `dir`. It is not started yet. */
export async function prepareApiServer(dir: string, etcdUrl: string, extraArgs: string[] = []) {
  const file = (name: string, content: string | Buffer) => {
    writeFileSync(join(dir, name), content, { mode: 0o600 });
    return join(dir, name);
  };
  const port = await freePort();
  const url = `https://127.0.0.1:${port}`;
  const ca = await makeCa({ name: 'kubernetes' });
  const caFile = file('ca.crt', ca.cert);
  const serving = await ca.issue({ hosts: ['localhost', '127.0.0.1', '::1', 'kubernetes.default.svc'] });
  const proxyCa = await makeCa({ name: 'front-proxy-ca' });
  const proxy = await proxyCa.issue({ name: 'front-proxy' });
  const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const accountKey = file('service-account.key', privateKey.export({ type: 'sec1', format: 'pem' }));
  const tokens = { admin: randomUUID(), controller: randomUUID() };
  const users = `${tokens.admin},admin,1,system:masters\n${tokens.controller},${CONTROLLER_USER},2\n`;
  const audit = new AuditLog(join(dir, 'audit.log'));

  const flags = {
    'etcd-servers': etcdUrl,
    'bind-address': '127.0.0.1',
    'advertise-address': '127.0.0.1',
    'secure-port': port,
    'endpoint-reconciler-type': 'none',
    // Cluster IPs are loopback addresses, so that a local server can stand behind a Service.
    'service-cluster-ip-range': '127.64.0.0/16',
    'tls-cert-file': file('serving.crt', serving.cert),
    'tls-private-key-file': file('serving.key', serving.key),
    'authorization-mode': 'RBAC',
    'token-auth-file': file('tokens.csv', users),
    'client-ca-file': caFile,
    'service-account-issuer': url,
    'service-account-key-file': accountKey,
    'service-account-signing-key-file': accountKey,
    'requestheader-client-ca-file': file('front-proxy-ca.crt', proxyCa.cert),
    'requestheader-allowed-names': 'front-proxy',
    'requestheader-username-headers': 'X-Remote-User',
    'requestheader-group-headers': 'X-Remote-Group',
    'requestheader-extra-headers-prefix': 'X-Remote-Extra-',
    'proxy-client-cert-file': file('front-proxy.crt', proxy.cert),
    'proxy-client-key-file': file('front-proxy.key', proxy.key),
    'audit-policy-file': file('audit-policy.json', JSON.stringify(AUDIT_POLICY)),
    'audit-log-path': audit.path,
    // Megabytes. Rotation would invalidate marks.
    'audit-log-maxsize': 100_000,
  };
  const args = [...Object.entries(flags).map(([name, value]) => `--${name}=${value}`), ...extraArgs];
  const api = new Api({ url, ca: ca.cert, token: tokens.admin });
  const ready = async () => {
    await api.request('GET', '/readyz');
    // The server makes these a moment after it says that it is ready.
    for (const name of ['default', 'kube-system']) await api.get(ref('Namespace', name));
    return true;
  };
  return { server: new Server(await tool('kube-apiserver'), args, ready), url, port, ca, caFile, tokens, audit, api };
}
