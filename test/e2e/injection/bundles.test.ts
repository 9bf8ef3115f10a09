import forge from 'node-forge';
import { beforeAll, describe, expect, test } from 'vitest';
import {
  admissionCall,
  ALLOW_INJECTION,
  base64,
  caSecret,
  eventsOf,
  eventuallyPasses,
  fromSecret,
  makeCa,
  makeLeaf,
  readBundle,
  secret,
  useCluster,
  validatingWebhook,
  waitForBundle,
  withCa,
  type Controller,
  type WebhookOptions,
} from '../../../harness/vitest.ts';
import { expectProblem, expectReady } from './reports.ts';

const cluster = useCluster();
let controller: Controller;
beforeAll(async () => {
  // At its most talkative, so that a key would show if any log line held it.
  controller = await cluster.startController(['--v=10']);
});

const [a, b, old, rsa] = await Promise.all([makeCa(), makeCa(), makeCa(), makeCa({ algorithm: 'rsa' })]);
const both = a.cert + b.cert;
const indented = (pem: string) => pem.replace(/^(?=.)/gm, '    ');

/** A new target whose Secret holds `data` under ca.crt. */
async function targetOf(data: string | Buffer, options: WebhookOptions = {}) {
  const source = await cluster.api.create(caSecret(data));
  const target = await cluster.api.create(validatingWebhook({ annotations: fromSecret(source), ...options }));
  return { source, target };
}

function pkcs12(): Buffer {
  const { asn1, pki } = forge;
  const file = forge.pkcs12.toPkcs12Asn1(pki.privateKeyFromPem(rsa.key), pki.certificateFromPem(rsa.cert), 'password');
  return Buffer.from(asn1.toDer(file).getBytes(), 'binary');
}

describe('CA data gives the same bundle as the clean file', () => {
  const bagAttributes = 'Bag Attributes\n    localKeyID: 01 00 00 00\nsubject=CN = test\nissuer=CN = test\n';
  test.for([
    ['with CRLF line ends', both.replaceAll('\n', '\r\n'), [a, b]],
    ['with a BOM', `\uFEFF${both}`, [a, b]],
    ['as UTF-16 with a BOM', Buffer.from(`\uFEFF${both.replaceAll('\n', '\r\n')}`, 'utf16le'), [a, b]],
    ['as big-endian UTF-16', Buffer.from(`\uFEFF${both}`, 'utf16le').swap16(), [a, b]],
    ['with indented lines', indented(both), [a, b]],
    ['with no final line end', both.trimEnd(), [a, b]],
    ['with comments', `# The first\n${a.cert}\n# The second\n${b.cert}# The end\n`, [a, b]],
    ["with openssl's Bag Attributes", bagAttributes + a.cert + bagAttributes + b.cert, [a, b]],
    ['joined with no line end between the files', a.cert.trimEnd() + b.cert, [a, b]],
    ['as DER', a.der, [a]],
    ['base64-encoded once too often', base64(both), [a, b]],
    ['base64-encoded once too often, in lines', base64(both).replace(/.{1,76}/g, '$&\n'), [a, b]],
    ['with one certificate twice', both + a.cert, [a, b]],
  ] as const)('%s', async ([, data, expected]) => {
    const { target } = await targetOf(data);
    await waitForBundle(cluster.api, target, [...expected]);
    await expectReady(controller, target);
  });
});

describe('damaged CA data', () => {
  test('of a private key and its certificate, only the certificate goes anywhere', async () => {
    const { target } = await targetOf(a.key + a.cert);
    const injected = await waitForBundle(cluster.api, target, [a]);
    expect(await expectProblem(cluster.api, controller, target, 'SourceInvalid')).toMatch(/private key/i);

    const events = await eventsOf(cluster.api, target);
    const published = JSON.stringify([injected, events]) + controller.output + (await controller.metrics()).text;
    expect(published).not.toContain(a.key.split('\n')[1]);
    expect(published).not.toContain(base64(a.key).slice(40, 120));
  });

  test('beside a cut-off block the good one is added, nothing is removed, and the block is named', async () => {
    const expired = await makeCa({ notAfter: -60 });
    const { target, source } = await targetOf(a.cert + b.cert.slice(0, 200), { caBundle: expired.cert + old.cert });
    expect(await expectProblem(cluster.api, controller, target, 'SourceInvalid')).toMatch(/block 2/i);
    await waitForBundle(cluster.api, target, [expired, old, a]);

    await cluster.api.apply(withCa(source, both));
    await waitForBundle(cluster.api, target, [old, a, b]);
    await expectReady(controller, target);
  });

  test.for([
    ['only a key', () => a.key, 'SourceInvalid', /private key/i],
    ['other text', () => 'TODO: paste the CA here\n', 'SourceInvalid', /text/],
    ['a PKCS#12 file', pkcs12, 'SourceInvalid', /PKCS ?#12/],
    ['nothing', () => '', 'SourceEmpty', /empty/],
    ['only expired certificates', async () => (await makeCa({ notAfter: -60 })).cert, 'SourceExpired', /expired/],
    ['more than 1,000 certificates', manyCertificates, 'SourceInvalid', /1,?000/],
  ] as const)('%s leaves the target untouched, and says what was found', async ([, data, reason, found]) => {
    const { target, source } = await targetOf(await data(), { caBundle: old.cert });
    const message = await expectProblem(cluster.api, controller, target, reason);
    expect(message).toMatch(found);
    expect(message).toContain(source.metadata.name);
    expect(await cluster.api.get(target)).toEqual(target);
  });

  test('a Secret with no ca.crt leaves the target untouched, and its keys are listed', async () => {
    const annotations = { [ALLOW_INJECTION]: 'true' };
    const source = await cluster.api.create(secret({ 'tls.crt': a.cert, 'tls.key': a.key }, { annotations }));
    const target = await cluster.api.create(validatingWebhook({ annotations: fromSecret(source), caBundle: old.cert }));
    expect(await expectProblem(cluster.api, controller, target, 'SourceEmpty')).toMatch(/ca\.crt.*tls\.crt, tls\.key/);
    expect(await cluster.api.get(target)).toEqual(target);
  });
});

/** 1,001 distinct certificates. They differ in the signature alone, which nobody verifies on a root. */
function manyCertificates(): string {
  return Array.from({ length: 1001 }, (_, index) => {
    const der = Buffer.from(a.der);
    der.writeUInt16BE(index, der.length - 2);
    return `-----BEGIN CERTIFICATE-----\n${base64(der)}\n-----END CERTIFICATE-----\n`;
  }).join('');
}

describe('the API server can call a webhook', () => {
  test.for(['rsa', 'ecdsa-p384', 'ed25519'] as const)('whose CA has an %s key', async (algorithm) => {
    const ca = await makeCa({ algorithm });
    const { clientConfig } = await cluster.startWebhook({ ca });
    const { target } = await targetOf(ca.cert, { clientConfig, intercept: true });
    await waitForBundle(cluster.api, target, [ca]);
    await eventuallyPasses(() => admissionCall(cluster.api, target));
  });

  test('with a self-signed certificate that is no CA and has no subject', async () => {
    const server = await cluster.startWebhook();
    const selfSigned = await makeLeaf({ name: '', hosts: server.hosts });
    server.setCertificate(selfSigned);
    const { target } = await targetOf(selfSigned.cert, { clientConfig: server.clientConfig, intercept: true });
    await waitForBundle(cluster.api, target, [selfSigned]);
    await eventuallyPasses(() => admissionCall(cluster.api, target));
  });

  test.for([
    ['indented', indented(a.cert)],
    ['as DER', a.der],
    ['behind a BOM', `\uFEFF${a.cert}`],
  ] as const)('whose field held the right CA %s, once that is rewritten', async ([, caBundle]) => {
    const { clientConfig } = await cluster.startWebhook({ ca: a });
    const target = await cluster.api.create(validatingWebhook({ clientConfig, caBundle, intercept: true }));
    await eventuallyPasses(() => expect(admissionCall(cluster.api, target)).rejects.toThrow(/root certificates/));
    await cluster.api.annotate(target, fromSecret(await cluster.api.create(caSecret(a.cert))));
    await waitForBundle(cluster.api, target, [a]);
    await eventuallyPasses(() => admissionCall(cluster.api, target));
  });
});

describe('merging', () => {
  test("the field's unexpired certificates come first, then the source's new ones", async () => {
    const [expired, future] = [await makeCa({ notAfter: -60 }), await makeCa({ notBefore: 86_400 })];
    const { target } = await targetOf(future.cert + expired.cert + both, {
      caBundle: b.cert + expired.cert + old.cert,
    });
    await waitForBundle(cluster.api, target, [b, old, future, a]);
    await expectReady(controller, target);
  });

  test.for([
    ['garbage', 'not a certificate'],
    ['a private key beside the right CA', a.cert + a.key],
    ['the right CA twice', a.cert + a.cert],
  ])('a field that holds %s is rewritten', async ([, caBundle]) => {
    const { target } = await targetOf(a.cert, { caBundle });
    await waitForBundle(cluster.api, target, [a]);
  });

  test.for([
    ['in another order', b.cert + a.cert],
    ['with CRLF line ends', both.replaceAll('\n', '\r\n')],
    ['with comments', `# ours\n${both}`],
  ])('a field that holds the right certificates %s is not written', async ([, caBundle]) => {
    const { target } = await targetOf(both, { caBundle });
    await expectReady(controller, target);
    expect(await cluster.api.get(target)).toEqual(target);
  });

  // They spend their time waiting for an expiry, so they wait together.
  test.concurrent('a replaced CA leaves when it expires, with no other change', async () => {
    const brief = await makeCa({ notAfter: 10 });
    const { target } = await targetOf(a.cert, { caBundle: brief.cert });
    await waitForBundle(cluster.api, target, [brief, a]);
    await waitForBundle(cluster.api, target, [a]);
    expect(Date.now()).toBeGreaterThanOrEqual(brief.notAfter.getTime());
  });

  test.concurrent('when the only CA expires the bundle stays, and the source is reported', async () => {
    const brief = await makeCa({ notAfter: 10 });
    const { target } = await targetOf(brief.cert);
    await waitForBundle(cluster.api, target, [brief]);
    await expectProblem(cluster.api, controller, target, 'SourceExpired');
    expect(await readBundle(cluster.api, target)).toBe(brief.cert);
  });
});
