// `vault` issuers, against a real Vault.
import { createServer } from 'node:net';
import { afterAll, afterEach, beforeAll, beforeEach, expect, onTestFinished, test } from 'vitest';
import { listen } from '../../../harness/faults/listen.ts';
import { certificateRequest, csrFor, installRequestCrds } from '../../../harness/requests.ts';
import { Vault } from '../../../harness/vault.ts';
import {
  base64,
  type Controller,
  eventually,
  type KubeObject,
  ref,
  rule,
  secret,
  tool,
} from '../../../harness/vitest.ts';
import { runOk } from '../../../harness/process.ts';
import {
  conditionOf,
  installCertManagersWebhook,
  ON,
  pair,
  PERMISSIONS,
  renew,
  Tenant,
  useIssuerCluster,
} from './objects.ts';
import { servingIn } from './serving.ts';

const cluster = useIssuerCluster();
const vault = new Vault();
const FROM_VAULT = { issuerRef: { name: 'vault' } };
let tenant: Tenant;
let controllers: Controller[];
/** Each credential that a test gives the controller. */
let credentials: string[];
const { webhook, withTraffic, denyInjection } = servingIn(cluster, () => tenant);

const flags = () => [ON, '--enable-certificate-requests', `--namespace=${tenant.name}`, '--v=5'];

async function start() {
  const controller = await cluster.startController(flags());
  controllers.push(controller);
  return controller;
}

function issuer(auth: object, spec: object = {}, name = 'vault') {
  const usual = { server: vault.url, caBundle: base64(vault.ca.cert), path: `${tenant.name}/sign/web` };
  return tenant.issuer(name, { vault: { ...usual, auth, ...spec } });
}

async function store(name: string, token: string) {
  credentials.push(token);
  const object = secret({ token }, tenant.meta(name));
  if (await cluster.api.find(object)) await cluster.api.patch(object, { data: object.data });
  else await cluster.api.create(object);
  return { name, key: 'token' };
}

async function tokenAuth(options: object = {}) {
  const { auth } = await vault.write('auth/token/create', { policies: [tenant.name], ...options });
  return { tokenSecretRef: await store('token', `${auth.client_token}\n`) };
}

async function appRoleAuth(name = 'role', options: object = {}) {
  const role = `auth/approle/role/${tenant.name}-${name}`;
  await vault.write(role, { token_policies: [tenant.name], ...options });
  const [id, made] = [await vault.call('GET', `${role}/role-id`), await vault.write(`${role}/secret-id`)];
  return { appRole: { path: 'approle', roleId: id.data.role_id, secretRef: await store(name, made.data.secret_id) } };
}

/** Waits until a condition's message has these words. */
function says(object: KubeObject, words: string, type = 'Ready') {
  return eventually(async () => {
    const condition = conditionOf(await cluster.api.get(object), type);
    expect(condition?.message).toContain(words);
    return condition;
  });
}

/** The root is among them. */
const signedCount = async () => (await vault.call('GET', `${tenant.name}/certs?list=true`)).data.keys.length - 1;

beforeAll(async () => {
  await vault.start();
  for (const type of ['approle', 'kubernetes', 'cert']) await vault.write(`sys/auth/${type}`, { type });
  const reviewer = { token_reviewer_jwt: cluster.admin.token, disable_local_ca_jwt: true };
  await vault.write('auth/kubernetes/config', {
    kubernetes_host: cluster.url,
    kubernetes_ca_cert: cluster.ca.cert,
    ...reviewer,
  });
});

afterAll(() => vault.server?.kill());

beforeEach(async () => {
  tenant = await Tenant.create(cluster.api);
  [controllers, credentials] = [[], []];
  await vault.pki(tenant.name);
});

afterEach(async () => {
  const paths = ['/api/v1/events', '/apis/cert-manager.io/v1/issuers', '/apis/cert-manager.io/v1/certificates'];
  const lists = await Promise.all(paths.map((path) => cluster.api.request('GET', path)));
  const shown = JSON.stringify(lists) + controllers.map((controller) => controller.tail(Infinity)).join();
  for (const credential of credentials) expect(shown).not.toContain(credential.trim());
  expect(shown).not.toMatch(/hvs\.\w|eyJhbGci|PRIVATE KEY/);
});

test('each login gets a certificate, and a ServiceAccount only once its owner has granted that', async () => {
  const { name: namespace } = tenant;
  await cluster.api.create(ref('ServiceAccount', 'login', namespace));
  const bound = { bound_service_account_names: 'login', bound_service_account_namespaces: namespace };
  const role = (name: string, more = {}) =>
    vault.write(`auth/kubernetes/role/${name}`, { ...bound, token_policies: [namespace], ...more });
  await role('minted', { audience: `vault://${namespace}/minted` });
  await role('stored');
  await vault.write('auth/cert/certs/client', { certificate: vault.ca.cert, token_policies: [namespace] });
  await cluster.api.create(secret(pair(await vault.ca.issue({ name: 'client' })), tenant.meta('client')));
  await cluster.api.create(secret({ 'ca.crt': vault.ca.cert }, tenant.meta('ca')));
  const jwt = await store('jwt', (await cluster.serviceAccount(namespace, 'login')).token);
  const mutual = {
    server: vault.mutualUrl,
    serverName: 'vault.test',
    caBundle: undefined,
    caBundleSecretRef: { name: 'ca' },
    clientCertSecretRef: { name: 'client' },
    clientKeySecretRef: { name: 'client' },
  };
  const account = { kubernetes: { role: 'minted', serviceAccountRef: { name: 'login' } } };
  const issuers = [
    await issuer(account, {}, 'minted'),
    await issuer(await tokenAuth({ no_default_policy: true }), {}, 'token'),
    await issuer(await appRoleAuth('role', { token_num_uses: 1 }), {}, 'approle'),
    await issuer({ kubernetes: { role: 'stored', secretRef: jwt } }, {}, 'stored'),
    await issuer({ clientCertificate: { secretName: 'client' } }, {}, 'cert'),
    await issuer({ clientCertificate: { name: 'client' } }, mutual, 'mutual'),
  ];
  await start();

  const advice = await tenant.refused(issuers[0], 'VaultError');
  const kubectl = async (command: string) =>
    runOk(await tool('kubectl'), [`--kubeconfig=${cluster.admin.kubeconfig}`, ...command.split(' ')]);
  await kubectl(/"kubectl (.*?)"/.exec(advice)![1]);
  await kubectl(`create rolebinding login -n ${namespace} --role=vault-login --user=${cluster.controller.user}`);

  for (const each of issuers) {
    const { name } = each.metadata;
    await tenant.has(each, 'VaultVerified');
    const { leaf, roots } = await tenant.issued(await tenant.certificate(name, { issuerRef: { name } }));
    expect(leaf.checkHost(`${name}.example`)).toBeTruthy();
    expect(roots.map((root) => leaf.verify(root.publicKey))).toEqual([true]);
  }
  expect(await signedCount()).toBe(issuers.length);
  await says(await issuer(account, {}, 'impostor'), 'audience');
  await says(await issuer(account, { caBundle: undefined }, 'untrusted'), 'not trusted. Give its CA');
  await says(await issuer(account, { ...mutual, serverName: undefined }, 'misnamed'), 'for another name');
});

test('a sealed Vault and an expired token are named, leave what is served, and end by themselves', async () => {
  const own = await issuer(await tokenAuth());
  const certificate = await tenant.certificate('web', FROM_VAULT);
  await start();
  const first = await tenant.issued(certificate);

  await vault.seal();
  onTestFinished(() => vault.unseal());
  await renew(cluster.api, certificate);
  await says(own, 'is sealed. Unseal it.');
  await says(certificate, 'is sealed', 'Issuing');
  expect((await tenant.issued(certificate)).object).toEqual(first.object);
  await vault.unseal();
  const second = await tenant.reissued(certificate, first);

  await tokenAuth({ ttl: '2s' });
  await eventually(() =>
    vault.write('auth/token/lookup', { token: credentials.at(-1)!.trim() }).then(() => false, Boolean),
  );
  await renew(cluster.api, certificate);
  await says(own, `The token in Secret ${tenant.name}/token has expired`);
  await says(certificate, 'has expired', 'Issuing');
  expect((await tenant.issued(certificate)).object).toEqual(second.object);
  await tokenAuth();
  await tenant.reissued(certificate, second);
  await tenant.has(own, 'VaultVerified');
});

test("a role's refusal is quoted and retried, and its shorter lifetime and own subject cause no loop", async () => {
  const role = { allow_any_name: false, allowed_domains: 'other', max_ttl: '720h', organization: 'Theirs' };
  await vault.call('PUT', `${tenant.name}/roles/web`, { ...role, key_type: 'any', require_cn: false });
  await issuer(await appRoleAuth());
  const spec = { ...FROM_VAULT, renewBefore: '720h', subject: { organizations: ['Ours'] } };
  const certificate = await tenant.certificate('web', spec);
  const controller = await start();
  expect(await tenant.refused(certificate, 'CannotSign')).toContain('web.example not allowed by this role');

  await vault.call('PUT', `${tenant.name}/roles/web`, {
    ...role,
    allow_any_name: true,
    key_type: 'any',
    require_cn: false,
  });
  const { leaf, status, cert } = await tenant.issued(certificate);
  const daysUntil = (time: string) => Math.round((Date.parse(time) - Date.now()) / 86_400_000);
  expect([leaf.subject, daysUntil(status.notAfter), daysUntil(status.renewalTime)]).toEqual(['O=Theirs', 30, 10]);
  await controller.kill();

  const later = await tenant.certificate('later', FROM_VAULT);
  const once = await cluster.run([...flags(), '--once', `--kubeconfig=${cluster.controller.kubeconfig}`]);
  expect(once.code, once.stderr).toBe(0);
  expect((await tenant.read(later)).leaf.subject).toBe('O=Theirs');
  expect([(await tenant.read(certificate)).cert, await signedCount()]).toEqual([cert, 2]);
});

test('its new root is trusted before it is served, also when the controller is killed meanwhile', async () => {
  await issuer(await appRoleAuth());
  const controller = await start();
  const web = await webhook('web', FROM_VAULT, 500);
  const first = await tenant.issued(web.certificate);
  await withTraffic([web], async () => {
    const allow = await denyInjection();
    await vault.newRoot(tenant.name, 'second');
    await renew(cluster.api, web.certificate);
    await tenant.has(web.certificate, 'AwaitingTrust', 'Issuing');
    expect(await tenant.read(web.certificate)).toMatchObject({ cert: first.cert, roots: { length: 2 } });
    await controller.kill();
    await allow();
    await start();
    expect((await tenant.reissued(web.certificate, first)).leaf.issuer).toBe('CN=second');
    await eventually(() => web.loaded.size === 2);
  });
  expect(await signedCount(), 'two certificates and the second root').toBe(3);
});

test('a Vault that hangs delays no other issuer', async () => {
  const auth = await tokenAuth();
  const own = await issuer(auth);
  await start();
  await tenant.has(own, 'VaultVerified');
  vault.server.process.signal('SIGSTOP');
  onTestFinished(() => vault.server.process.signal('SIGCONT'));
  const silent = await listen(createServer());
  onTestFinished(() => silent.stop());
  const names = Array.from({ length: 20 }, (_, index) => `web-${index}`);
  for (const name of names) await issuer(auth, { server: `https://${silent.authority}` }, name);
  const waiting = await Promise.all(names.map((name) => tenant.certificate(name, FROM_VAULT)));
  for (const each of waiting) await says(each, 'Waiting for Vault', 'Issuing');
  await eventually(() => silent.sockets.size === names.length);

  await tenant.barrier();
  expect(silent.attempts, 'no call has timed out yet').toHaveLength(names.length);
  vault.server.process.signal('SIGCONT');
  for (const each of waiting) await tenant.issued(each);
  expect(await signedCount()).toBe(names.length);
});

test('nothing is asked of Vault any more once cert-manager is installed', async () => {
  const silent = await listen(createServer((socket) => socket.resume()));
  onTestFinished(() => silent.stop());
  await issuer(await tokenAuth(), { server: `https://${silent.authority}` });
  await start();
  await eventually(() => silent.sockets.size === 1);
  await installCertManagersWebhook(cluster.api);
  // The call itself would time out only after 30 s.
  await eventually(() => silent.sockets.size === 0, { timeout: 15_000 });
});

test('a CertificateRequest reaches Vault only once it is approved, and is signed once', async () => {
  await installRequestCrds(cluster.api);
  const answering = rule('cert-manager.io', ['certificaterequests/status'], ['patch']);
  await cluster.controller.setPermissions({ ...PERMISSIONS, rules: [...PERMISSIONS.rules, answering] });
  await issuer(await tokenAuth());
  const request = await cluster.api.create(certificateRequest(tenant.name, FROM_VAULT, csrFor(['web.example'])));
  const manual = await cluster.startController([...flags(), '--approve-signer-names=clusterissuers.cert-manager.io/*']);
  await tenant.issued(await tenant.certificate('web', FROM_VAULT));
  expect([await signedCount(), (await cluster.api.get(request)).status]).toEqual([1, undefined]);
  await manual.kill();
  await start();
  const { status } = await tenant.has(request, 'Issued');
  expect(atob(status.ca)).toBe((await tenant.read({ spec: { secretName: 'web-tls' } })).ca);
  expect(await signedCount()).toBe(2);
});
