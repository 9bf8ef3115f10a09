// The issuers' problems, and faults whose obvious fix is the wrong one. Each test follows the advice that it gets.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { installCertificateCrds } from '../../../harness/certificate-crds.ts';
import {
  admissionCall,
  caSecret,
  conversionCrd,
  eventually,
  eventuallyPasses,
  fromCertificate,
  fromSecret,
  INJECT_FROM_SECRET,
  installCrd,
  makeCa,
  READ,
  ref,
  rule,
  runOk,
  secret,
  TARGET_RULES,
  tempDir,
  toolOrSkip,
  uniqueName,
  useCluster,
  validatingWebhook,
  waitForEvent,
  type KubeObject,
  type WebhookServer,
} from '../../../harness/vitest.ts';
import { findingsOf, saying } from './verdicts.ts';

const cluster = useCluster({ permissions: { rules: [rule('*', ['*'], ['*'])] } });
const ca = await makeCa();

const check = async ({ kind, metadata }: KubeObject) =>
  findingsOf(await cluster.run(['check', `${kind}/${metadata.name}`, '-ojson', '--dial-timeout=30s']));

async function webhook(annotations: Record<string, string>, options: object = {}) {
  const server = await cluster.startWebhook({ ca });
  const { clientConfig } = server;
  const target = await cluster.api.create(
    validatingWebhook({ clientConfig, annotations, intercept: true, ...options }),
  );
  return { server, target };
}

/** Serves what an issuer put in the Secret, and waits until the call works and `check` finds nothing. */
async function expectWorking(target: KubeObject, server: WebhookServer, secretName: string) {
  const { data } = await eventually(() => cluster.api.find(ref('Secret', secretName, 'default')));
  server.setCertificate({ cert: atob(data['tls.crt']), key: atob(data['tls.key']) });
  await eventuallyPasses(() => admissionCall(cluster.api, target));
  await eventuallyPasses(async () => expect(await check(target)).toEqual([]));
}

const causes = async (target: KubeObject) => (await check(target)).filter(({ severity }) => severity === 'error');

test("a Service's Secret that nothing issues, and then one that is NotOwned", async () => {
  const name = uniqueName();
  const { server, target } = await webhook({ [INJECT_FROM_SECRET]: `default/${name}` });
  await cluster.api.annotate(server.service, { 'cainjector/serving-secret': name });
  expect(await causes(target)).toMatchObject([saying('error', 'SourceNotFound', '--enable-issuer')]);

  await cluster.api.create(secret({ password: 'hush' }, { name }));
  await cluster.startController(['--enable-issuer']);
  await waitForEvent(cluster.api, server.service, 'NotOwned');
  expect(await check(target)).toMatchObject([saying('error', 'NotOwned', 'Choose another name')]);
  await cluster.api.annotate(server.service, { 'cainjector/serving-secret': `${name}-2` });
  await cluster.api.annotate(target, { [INJECT_FROM_SECRET]: `default/${name}-2` });
  await expectWorking(target, server, `${name}-2`);
});

test("a write that the Service issuer may not make is taken from the controller's Events", async () => {
  const name = uniqueName();
  const { server, target } = await webhook({ [INJECT_FROM_SECRET]: `default/${name}` });
  await cluster.api.annotate(server.service, { 'cainjector/serving-secret': name });
  const identity = await cluster.identity({ rules: [...TARGET_RULES, rule('*', ['*'], READ)] });
  await cluster.startController(['--enable-issuer'], { kubeconfig: identity.kubeconfig });
  await waitForEvent(cluster.api, server.service, 'WriteFailed');
  expect(await causes(target)).toMatchObject([saying('error', 'WriteFailed', 'create on secrets')]);
  await identity.setPermissions({ rules: [rule('*', ['*'], ['*'])] });
  await expectWorking(target, server, name);
});

test('a Certificate that nothing issues, then one with no Issuer, then one whose Secret is taken', async () => {
  await installCertificateCrds(cluster.api);
  const name = uniqueName();
  const object = (kind: string, name: string, spec: object) => ({
    apiVersion: 'cert-manager.io/v1',
    kind,
    metadata: { namespace: 'default', name },
    spec,
  });
  const { server, target } = await webhook(fromCertificate(object('Certificate', name, {})));
  const spec = { secretName: name, dnsNames: server.hosts, issuerRef: { name }, privateKey: { algorithm: 'ECDSA' } };
  await cluster.api.create(object('Certificate', name, spec));
  expect(await causes(target)).toMatchObject([saying('error', 'SourceNotFound', '--enable-certificate-issuer')]);

  await cluster.startController(['--enable-certificate-issuer']);
  await eventuallyPasses(async () =>
    expect(await causes(target)).toMatchObject([saying('error', 'IssuerNotFound', name)]),
  );
  await cluster.api.create(object('Issuer', name, { selfSigned: {} }));
  await expectWorking(target, server, name);

  const rival = await cluster.api.create(object('Certificate', `${name}-rival`, spec));
  const second = await cluster.api.create(
    validatingWebhook({ clientConfig: server.clientConfig, annotations: fromCertificate(rival) }),
  );
  expect(await causes(second)).toMatchObject([saying('error', 'SecretConflict', 'a Secret of its own')]);
  await cluster.api.patch(rival, { spec: { secretName: `${name}-rival` } });
  await eventuallyPasses(async () =>
    expect((await check(second)).map(({ code }) => code)).not.toContain('SecretConflict'),
  );
});

test('BundleGrowing alone, for 105 CAs of one name of which the newest signs', async () => {
  const all = await Promise.all(Array.from({ length: 105 }, () => makeCa({ name: 'webhook CA' })));
  const newest = all.at(-1)!;
  const annotations = fromSecret(await cluster.api.create(caSecret(newest.cert)));
  const holding = async (amount: number) => {
    const caBundle = all
      .slice(-amount)
      .map(({ cert }) => cert)
      .join('');
    const planted = await webhook(annotations, { caBundle });
    await planted.server.useCa(newest);
    return planted.target;
  };
  expect(await check(await holding(20)), '19 are left over').toEqual([]);
  const target = await holding(105);
  expect(await check(target)).toMatchObject([saying('warning', 'BundleGrowing', '104 certificates')]);
  await eventuallyPasses(() => admissionCall(cluster.api, target));

  await cluster.api.annotate(target, { 'cainjector/rotation': 'replace' });
  await cluster.startController();
  await eventuallyPasses(async () => expect(await check(target)).toEqual([]));
  await admissionCall(cluster.api, target);
});

test('the advice for a CRD whose conversion Service is gone keeps its objects', async (context) => {
  const several = await cluster.api.create(conversionCrd({ caBundle: ca.cert }));
  expect(await check(several)).toMatchObject([saying('error', 'ServiceMissing', 'install it again')]);

  const definition = await installCrd(cluster.api, conversionCrd({ caBundle: ca.cert, versions: ['v1'] }));
  const metadata = { namespace: 'default', name: 'precious' };
  const widget = await cluster.api.create({ apiVersion: `${definition.spec.group}/v1`, kind: 'Widget', metadata });
  const [found] = await check(definition);
  expect(found).toMatchObject(saying('error', 'ServiceMissing', 'strategy: None'));
  expect(found.message).not.toMatch(/delete/i);
  const args = /kubectl (.*)$/.exec(found.message)![1].replaceAll("'", '').split(' ');
  await runOk(await toolOrSkip('kubectl', context), ['--kubeconfig', cluster.admin.kubeconfig, ...args]);
  expect(await check(definition)).toEqual([]);
  expect(await cluster.api.get(widget)).toMatchObject({ metadata });
});

test("BlocksItself: a webhook that covers the controller's Lease", async () => {
  const object = validatingWebhook({
    clientConfig: (await cluster.startWebhook({ ca })).clientConfig,
    caBundle: ca.cert,
  });
  Object.assign(object.webhooks[0], {
    rules: [{ apiGroups: ['*'], apiVersions: ['*'], operations: ['*'], resources: ['leases'] }],
    namespaceSelector: { matchLabels: { guarded: 'true' } },
  });
  const target = await cluster.api.create(object);
  expect(await check(target)).toEqual([]);
  await cluster.api.create({ ...ref('Namespace'), metadata: { name: 'guarded', labels: { guarded: 'true' } } });
  const args = ['check', `vwc/${target.metadata.name}`, '-ojson', '--leader-election-namespace=guarded'];
  expect(findingsOf(await cluster.run(args))).toMatchObject([saying('warning', 'BlocksItself', 'Lease in guarded')]);
  const blind = await cluster.identity({ rules: [...TARGET_RULES, rule('*', ['services', 'endpointslices'], READ)] });
  expect(findingsOf(await cluster.run([...args, '--kubeconfig', blind.kubeconfig]))).toMatchObject([
    saying('info', 'NotChecked', 'labels that could not be read'),
  ]);
});

test('the controller loads none of the code of status and check', async () => {
  const marks = ['NotChecked', 'StaleServer', 'NO_COLOR'];
  const marksLoadedBy = async (run: (env: Record<string, string>) => Promise<unknown>) => {
    const directory = tempDir();
    await run({ NODE_V8_COVERAGE: directory });
    const scripts = readdirSync(directory).flatMap(
      (file) => JSON.parse(readFileSync(join(directory, file), 'utf8')).result,
    );
    const texts = scripts.flatMap(({ url }) =>
      url.startsWith('file:') ? [readFileSync(fileURLToPath(url), 'utf8')] : [],
    );
    return [...marks, 'workqueue_depth'].filter((mark) => texts.some((text) => text.includes(mark)));
  };
  expect(await marksLoadedBy((env) => cluster.run(['check', '--no-dial'], { env }))).toEqual(
    expect.arrayContaining(marks),
  );
  const controller = async (env: Record<string, string>) => (await cluster.startController([], { env })).stop();
  expect(await marksLoadedBy(controller)).toEqual(['workqueue_depth']);
});
