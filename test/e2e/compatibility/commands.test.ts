// The released JSON keys, reasons, codes and exit codes of the commands. Every name is spelt out here, so that renaming
// it in src/ or harness/ fails a test.
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { caSecret, makeCa, ref, secret, validatingWebhook, type KubeObject } from '../../../harness/vitest.ts';
import { certificate, issuer } from './certificates.ts';
import { ca, file, FROM_SECRET, old, useScene } from './scene.ts';

const { cluster, create, webhook, service } = useScene();

async function run(...args: string[]) {
  const { code, stdout, stderr } = await cluster.run(args);
  return { code, data: stdout ? parse(stdout) : stderr };
}

const sha256Of = ({ x509 }: typeof ca) => x509.fingerprint256.replaceAll(':', '').toLowerCase();
const SHA256 = expect.stringMatching(/^[0-9a-f]{64}$/);
const TIME = expect.stringMatching(/^\d{4}-\d\d-\d\dT[\d:.]+Z$/);

const CODES = `
  InvalidAnnotation SourceNotFound SourceNotAllowed SourceForbidden SourceEmpty SourceInvalid SourceExpired
  NotInjectable Contested WriteFailed Pending InvalidSpec Unsupported LimitExceeded IssuerNotFound IssuerNotReady
  PasswordNotFound CannotRegenerateKey NotOwned NewerFormat ClockSkew AwaitingTrust SecretConflict NotIssued
  NoBundle Placeholder BundleGrowing BlocksItself APIServiceUnavailable ServiceMissing PortMissing PlaintextPort
  NoEndpoints SelectorTooWide NetworkPolicyBlocks APIServerCannotReach Unreachable NotTLS WrongServer
  UnknownAuthority NameMismatch ServingExpired UnusableCertificate StaleServer SubPathMount ExpiresSoon NotChecked
`.match(/\w+/g);

describe('status and check', () => {
  test('the keys and values of status, and its exit codes', async () => {
    await webhook({ [FROM_SECRET]: 'shop/ca' }, { name: 'ready', caBundle: ca.cert });
    await webhook({ [FROM_SECRET]: 'shop/ca' }, { name: 'lagging' });
    const item = {
      kind: 'ValidatingWebhookConfiguration',
      namespace: '',
      name: 'ready',
      sources: ['secret:shop/ca'],
      ready: true,
      reason: '',
      message: '',
      certificates: [
        {
          subject: 'CN=current',
          notAfter: ca.notAfter.toISOString().replace('.000', ''),
          sha256: sha256Of(ca),
        },
      ],
    };
    const items = [{ name: 'lagging', ready: false, reason: 'Pending' }, item];
    for (const format of ['json', 'yaml']) {
      expect(await run('status', '-A', '-o', format)).toMatchObject({ code: 0, data: { items } });
    }
    const kinds = 'vwc,validating,validatingwebhook,mwc,mutating,mutatingwebhook,webhooks,crd,apiservice,cm';
    const selected = await run('status', kinds, '--enable-configmaps-injectable', '--not-ready', '-ojson');
    expect(selected).toMatchObject({ code: 0, data: { items: [items[0]] } });
    expect(await run('status', 'vwc', 'ready', '--wait', '-ojson')).toMatchObject({ code: 0 });
    expect(await run('status', 'vwc/lagging', '--wait', '--timeout=2s', '-ojson')).toMatchObject({ code: 1 });
    expect(await run('status', 'vwc/absent', '-ojson')).toMatchObject({ code: 1 });
  });

  test('what a target trusts', async () => {
    await webhook({ [FROM_SECRET]: 'shop/ca' }, { name: 'both', caBundle: old.cert + ca.cert });
    await webhook({ [FROM_SECRET]: 'shop/ca' }, { name: 'one', caBundle: ca.cert });
    const trusted = [
      { subject: 'CN=old', notAfter: TIME, sha256: sha256Of(old), leftover: true },
      { subject: 'CN=current', notAfter: TIME, sha256: sha256Of(ca), leftover: false },
    ];
    expect(await run('status', `--trusts=${old.x509.fingerprint256}`, '-ojson')).toMatchObject({
      code: 0,
      data: { items: [{ name: 'both', trusted }] },
    });
  });

  test('the status of Services and Certificates', async () => {
    await service('web', 'web-tls');
    await create(issuer('shop', 'self'));
    await create(certificate('shop', 'serving'));
    const issued = await cluster.run(['--once', '--enable-issuer', '--enable-certificate-issuer']);
    expect(issued.code, issued.output).toBe(0);
    const item = (kind: string, name: string) => ({
      ...{ kind, namespace: 'shop', name, sources: [`secret:shop/${name}-tls`], ready: true, reason: '' },
      ...{ certificates: [{ sha256: SHA256 }], trusted: [{ sha256: SHA256 }], notAfter: TIME, renewalTime: TIME },
    });
    const items = [item('Certificate', 'serving'), item('Service', 'web')];
    for (const kinds of ['service,certificate', 'svc,cert']) {
      expect(await run('status', kinds, '-ojson')).toMatchObject({ code: 0, data: { items } });
    }
  });

  test('the reasons of status', async () => {
    const from = async (source: KubeObject) => ({ [FROM_SECRET]: `default/${(await create(source)).metadata.name}` });
    const reasons = {
      InvalidAnnotation: { [FROM_SECRET]: 'no-namespace' },
      SourceEmpty: await from(caSecret('')),
      SourceExpired: await from(caSecret((await makeCa({ notAfter: -60 })).cert)),
      SourceInvalid: await from(caSecret('no certificate')),
      SourceNotAllowed: await from(secret({ 'ca.crt': ca.cert })),
      SourceNotFound: { [FROM_SECRET]: 'shop/absent' },
    };
    for (const [reason, annotations] of Object.entries(reasons))
      await webhook(annotations, { name: reason.toLowerCase() });
    const items = Object.keys(reasons).map((reason) => ({ name: reason.toLowerCase(), ready: false, reason }));
    expect(await run('status', 'vwc', '--sort-by=name', '-ojson')).toMatchObject({ code: 0, data: { items } });
  });

  test('the keys, codes and exit codes of check', async () => {
    const server = await cluster.startWebhook({ ca });
    const { clientConfig } = server;
    await webhook({}, { name: 'works', clientConfig, caBundle: ca.cert });
    expect(await run('check', 'vwc/works', '-ojson')).toMatchObject({ code: 0, data: { findings: [] } });

    const misnamed = await cluster.startWebhook({ certificate: await ca.issue({ hosts: ['other'] }) });
    const expired = await cluster.startWebhook();
    expired.setCertificate(await ca.issue({ hosts: expired.hosts, notAfter: -60 }));
    const broken = {
      NoBundle: { clientConfig },
      UnknownAuthority: { clientConfig, caBundle: old.cert },
      NameMismatch: { clientConfig: misnamed.clientConfig, caBundle: ca.cert },
      ServingExpired: { clientConfig: expired.clientConfig, caBundle: ca.cert },
      ServiceMissing: { caBundle: ca.cert },
      PortMissing: { clientConfig: { service: { ...clientConfig.service, port: 1 } }, caBundle: ca.cert },
    };
    for (const [code, options] of Object.entries(broken)) await webhook({}, { name: code.toLowerCase(), ...options });
    const { code, data } = await run('check', 'vwc', '-ojson');
    expect(code).toBe(1);
    for (const code of Object.keys(broken)) {
      const finding = { severity: 'error', code, kind: 'ValidatingWebhookConfiguration', name: code.toLowerCase() };
      expect(data.findings).toContainEqual(expect.objectContaining({ ...finding, message: expect.any(String) }));
    }
  });

  test('check -f: an error exits 1 and names its place, and a warning exits 0', async () => {
    const check = (object: KubeObject) => run('check', '-f', file(JSON.stringify(object)), '-ojson');
    const placeholder = validatingWebhook({ annotations: { [FROM_SECRET]: 'shop/ca' }, caBundle: '\n' });
    expect(await check(placeholder)).toMatchObject({
      code: 1,
      data: { findings: [{ severity: 'error', code: 'Placeholder', message: expect.stringMatching(/file:1: /) }] },
    });
    expect(await check(validatingWebhook())).toMatchObject({
      code: 0,
      data: { findings: [{ severity: 'warning', code: 'NoBundle' }] },
    });
  });

  test('check: --strict exits 1 for a warning, unless it is silenced', async () => {
    const check = (annotations: Record<string, string>, ...args: string[]) =>
      run('check', '-f', file(JSON.stringify(validatingWebhook({ annotations }))), '--strict', '-ojson', ...args);
    const silent = { code: 0, data: { findings: [] } };
    expect(await check({})).toMatchObject({ code: 1, data: { findings: [{ code: 'NoBundle' }] } });
    expect(await check({ 'cainjector/ignore-findings': 'PlaintextPort,NoBundle' })).toMatchObject(silent);
    expect(await check({}, `--ignore=${CODES}`)).toMatchObject(silent);
    expect(await check({}, '--ignore=NoSuchCode')).toMatchObject({ code: 2 });
  });

  test('check -f: the codes of Certificates, and of what --complete files lack', async () => {
    const objects = [
      issuer('shop', 'self'),
      issuer('shop', 'acme', { acme: {} }),
      certificate('shop', 'brief', { duration: '1m' }),
      certificate('shop', 'public', { issuerRef: { name: 'acme' } }),
      certificate('shop', 'orphan', { issuerRef: { name: 'absent' } }),
      ...['one', 'other'].map((name) => certificate('shop', name, { secretName: 'shared' })),
      validatingWebhook({ caBundle: ca.cert }),
    ];
    const manifests = file(objects.map((object) => JSON.stringify(object)).join('\n---\n'));
    const { code, data } = await run('check', '-f', manifests, '--complete', '--enable-certificate-issuer', '-ojson');
    expect(code).toBe(1);
    expect(data.findings.map((finding) => finding.code)).toEqual(
      expect.arrayContaining(['InvalidSpec', 'Unsupported', 'IssuerNotFound', 'SecretConflict', 'ServiceMissing']),
    );
  });
});

test("issue exits 1 for someone else's Secret", async () => {
  expect((await cluster.run(['issue', '--secret=shop/ca', '--host=localhost'])).code).toBe(1);
});

test('the request and the response of rotate, and its exit codes', async () => {
  const rotate = (...args: string[]) => cluster.spawn(['rotate', '-n', 'shop', ...args]);
  const stored = ref('Secret', 'rotated', 'shop');
  const annotation = async (name: string) => JSON.parse((await cluster.api.get(stored)).metadata.annotations[name]);
  expect((await cluster.run(['issue', '--secret=shop/rotated', '--host=localhost'])).code).toBe(0);
  // No controller runs, so this target lags.
  await webhook({ [FROM_SECRET]: 'shop/rotated' });

  const waiting = rotate('secret/rotated');
  const response = await waiting.waitFor(() => annotation('cainjector/rotation-response'));
  expect((await waiting.stop()).code).toBe(1);
  const request = await annotation('cainjector/rotation-request');
  expect(request).toMatchObject({ version: 1, id: expect.any(String), requestedAt: TIME, old: [SHA256] });
  expect(response).toMatchObject({ version: 1, id: request.id, ca: SHA256 });

  expect((await rotate('secret/rotated', '--timeout=1s').exited).code).toBe(1);
  expect((await rotate('secret/ca').exited).code).toBe(1);
  expect((await rotate('secret/rotated', '--force').exited).code).toBe(0);
  expect(await annotation('cainjector/rotation-response')).toEqual(response);
});
