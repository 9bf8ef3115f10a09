import { writeFileSync } from 'node:fs';
import type { IncomingMessage } from 'node:http';
import { request } from 'node:https';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { makeCa, type TestCertificate } from './certificates.ts';
import type { KubeObject } from './kinds.ts';
import { tempDir } from './leftovers.ts';
import { freePort } from './ports.ts';
import { Server } from './server.ts';
import { tool } from './tools/tool.ts';

/** A real Vault on loopback, with its data in memory. */
export class Vault {
  url!: string;
  /** A second listener, which requires a client certificate. Its own certificate is for `vault.test` alone. */
  mutualUrl!: string;
  /** Signs the listeners' certificates, and those that the second one accepts. */
  ca!: TestCertificate;
  server!: Server;
  #rootToken = '';
  #unsealKey = '';

  /** Starts, initializes and unseals it. */
  async start(): Promise<this> {
    const dir = tempDir();
    const file = (name: string, content: string) => (writeFileSync(join(dir, name), content), join(dir, name));
    this.ca = await makeCa();
    const listener = async (host: string) => {
      const { cert, key } = await this.ca.issue({ hosts: [host] });
      const address = `127.0.0.1:${await freePort()}`;
      return { address, tls_cert_file: file(`${host}.crt`, cert), tls_key_file: file(`${host}.key`, key) };
    };
    const [usual, mutual] = [await listener('127.0.0.1'), await listener('vault.test')];
    const clients = { tls_require_and_verify_client_cert: true, tls_client_ca_file: file('ca.crt', this.ca.cert) };
    [this.url, this.mutualUrl] = [`https://${usual.address}`, `https://${mutual.address}`];
    const config = {
      storage: { inmem: {} },
      disable_mlock: true,
      api_addr: this.url,
      listener: [{ tcp: usual }, { tcp: { ...mutual, ...clients } }],
    };
    const args = ['server', `-config=${file('config.json', JSON.stringify(config))}`];
    this.server = new Server(await tool('vault'), args, async () => Boolean(await this.call('GET', 'sys/init')));
    await this.server.start();
    const { keys, root_token } = await this.write('sys/init', { secret_shares: 1, secret_threshold: 1 });
    [this.#unsealKey, this.#rootToken] = [keys[0], root_token];
    await this.unseal();
    return this;
  }

  /** As root. `path` follows `/v1/`. */
  async call(method: string, path: string, body?: object): Promise<KubeObject> {
    const options = { method, ca: this.ca.cert, agent: false, headers: { 'x-vault-token': this.#rootToken } };
    const response = await new Promise<IncomingMessage>((resolve, reject) =>
      request(`${this.url}/v1/${path}`, options, resolve)
        .on('error', reject)
        .end(body && JSON.stringify(body)),
    );
    const answer = await text(response);
    if (response.statusCode! >= 300) throw new Error(`${method} ${path}: ${response.statusCode} ${answer}`);
    return JSON.parse(answer || '{}');
  }

  write(path: string, body: object = {}): Promise<KubeObject> {
    return this.call('POST', path, body);
  }

  async seal(): Promise<void> {
    await this.write('sys/seal');
  }

  async unseal(): Promise<void> {
    await this.write('sys/unseal', { key: this.#unsealKey });
  }

  /** Makes a root the one that signs in this PKI mount. */
  async newRoot(mount: string, name: string): Promise<void> {
    const root = { common_name: name, issuer_name: name, key_type: 'ec', ttl: '87600h' };
    await this.write(`${mount}/root/generate/internal`, root);
    await this.write(`${mount}/config/issuers`, { default: name });
  }

  /** Mounts a PKI engine with a root named `first`, a role `web`, and a policy of the mount's name that may sign with it. */
  async pki(mount: string, role: object = {}): Promise<void> {
    await this.write(`sys/mounts/${mount}`, { type: 'pki', config: { max_lease_ttl: '87600h' } });
    await this.newRoot(mount, 'first');
    await this.write(`${mount}/roles/web`, { allow_any_name: true, key_type: 'any', require_cn: false, ...role });
    await this.write(`sys/policies/acl/${mount}`, { policy: `path "${mount}/sign/*" { capabilities = ["update"] }` });
  }
}
