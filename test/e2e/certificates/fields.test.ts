// Subjects, other names, constraints, an issuer's URLs, keystores and renewal policies, as OpenSSL and Java read them.
import { realpathSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import asn1 from 'node-forge/lib/asn1.js';
import { beforeAll, beforeEach, expect, test } from 'vitest';
import {
  base64,
  type Controller,
  eventually,
  makeLeaf,
  run,
  runOk,
  secret,
  tempDir,
  toolOrSkip,
  waitForEvent,
} from '../../../harness/vitest.ts';
import { clusterIssuer, NO_OVERLAP, ON, pair, renew, Tenant, useIssuerCluster } from './objects.ts';

const cluster = useIssuerCluster();
const [HOUR, DAY] = [3_600_000, 86_400_000];
const UPN = '1.3.6.1.4.1.311.20.2.3';
let controller: Controller;
let tenant: Tenant;

beforeAll(async () => {
  controller = await cluster.startController([ON, NO_OVERLAP]);
});
beforeEach(async () => {
  tenant = await Tenant.create(cluster.api);
  await tenant.issuer('self');
});

function saved(content: string | Buffer): string {
  const path = join(tempDir(), 'file');
  writeFileSync(path, content);
  return path;
}

async function describeWithOpenSsl(pem: string): Promise<string> {
  const text = await runOk('openssl', ['x509', '-noout', '-text', '-nameopt', 'RFC2253,-esc_msb', '-in', saved(pem)]);
  return text.replace(/\s+/g, ' ');
}

test("OpenSSL reads back each field of a Certificate and of an issuer, and a CA's constraints bind", async () => {
  await tenant.issuer('roots', { selfSigned: { crlDistributionPoints: ['http://crl.example/root'] } });
  await tenant.issuer('ca', {
    ca: {
      secretName: 'ca-tls',
      crlDistributionPoints: ['http://crl.example/a', 'ldap:///CN=Shop CA'],
      ocspServers: ['http://ocsp.example'],
      issuingCertificateURLs: ['http://ca.example/ca.cer'],
    },
  });
  const ca = await tenant.certificate('ca', {
    issuerRef: { name: 'roots' },
    isCA: true,
    commonName: 'ca',
    nameConstraints: {
      critical: true,
      permitted: { dnsDomains: ['example'], ipRanges: ['10.1.2.3/12', 'fd00::/8'], emailAddresses: ['example.com'] },
      excluded: { dnsDomains: ['bad.example'], uriDomains: ['.example'] },
    },
  });
  const literalSubject = 'CN=Jürgen \\"J\\" Groß,UID=j+OU=b,O=Shop\\, Inc.,emailAddress=j@example.com,DC=example';
  const certificate = await tenant.certificate('web', {
    issuerRef: { name: 'ca' },
    literalSubject: literalSubject.replace('emailAddress', '1.2.840.113549.1.9.1'),
    otherNames: [{ oid: UPN, utf8Value: 'j@example.com' }],
  });
  const [root, web] = [await tenant.issued(ca), await tenant.issued(certificate)];
  const [ofRoot, ofWeb] = [await describeWithOpenSsl(root.cert), await describeWithOpenSsl(web.cert)];
  expect(ofRoot).toContain('CRL Distribution Points: Full Name: URI:http://crl.example/root ');
  expect(ofRoot).toContain(
    'Name Constraints: critical Permitted: DNS:example IP:10.0.0.0/255.240.0.0 IP:FD00:0:0:0:0:0:0:0/FF00:0:0:0:0:0:0:0 ' +
      'email:example.com Excluded: DNS:bad.example URI:.example ',
  );
  expect(ofWeb).toContain(`Subject: ${literalSubject} `);
  expect(ofWeb).toMatch(/DNS:web.example, othername: UPN::?j@example.com /);
  expect(ofWeb).toContain('Full Name: URI:http://crl.example/a Full Name: URI:ldap:///CN=Shop CA ');
  expect(ofWeb).toContain('OCSP - URI:http://ocsp.example CA Issuers - URI:http://ca.example/ca.cer ');
  expect(web.object.metadata.annotations['cert-manager.io/common-name']).toBe('Jürgen "J" Groß');

  const user = { issuerRef: { name: 'ca' }, dnsNames: undefined, otherNames: [{ oid: UPN, utf8Value: 'j' }] };
  const { cert } = await tenant.issued(await tenant.certificate('user', user));
  expect(await describeWithOpenSsl(cert)).toContain('Alternative Name: critical othername');
  await runOk('openssl', ['verify', '-CAfile', saved(root.cert), saved(cert)]);
  const barred = await tenant.certificate('bad', { issuerRef: { name: 'ca' } });
  expect(await tenant.refused(barred, 'CannotSign')).toContain('"bad.example"');
});

/** The MAC of a PKCS#12 file is optional, and Java before 26 does not know that of Modern2026. */
function withoutMac(file: Buffer): Buffer {
  const whole = asn1.fromDer(file.toString('latin1'));
  const rest = asn1.create(whole.tagClass, whole.type, true, whole.value.slice(0, 2));
  return Buffer.from(asn1.toDer(rest).getBytes(), 'latin1');
}

test('keytool opens JKS and each PKCS#12 profile, and Java makes a mutual TLS connection with them', async (context) => {
  const jdk = dirname(realpathSync(await toolOrSkip('javac', context)));
  const openssl = await toolOrSkip('openssl-3.5', context);
  const password = 'a secret';
  await tenant.ca('root');
  await tenant.ca('ca', { issuerRef: { name: 'root' } });
  const handshakes: string[] = [];
  const expected: string[] = [];
  for (const [format, options, algorithm] of [
    ['jks', { alias: 'Kafka' }, 'RSA'],
    ['pkcs12', {}, 'RSA'],
    ['pkcs12', { profile: 'LegacyDES' }, 'ECDSA'],
    ['pkcs12', { profile: 'Modern2023' }, 'Ed25519'],
    ['pkcs12', { profile: 'Modern2026' }, 'ECDSA'],
  ] as const) {
    const certificate = await tenant.certificate(`java-${expected.length}`, {
      issuerRef: { name: 'ca' },
      ipAddresses: ['127.0.0.1'],
      privateKey: { algorithm },
      keystores: { [format]: { create: true, password, ...options } },
    });
    const { bytes, leaf, roots, cert } = await tenant.issued(certificate);
    let files = ['keystore', 'truststore'].map((name) => bytes(`${name}.${format === 'jks' ? 'jks' : 'p12'}`));
    if ('profile' in options && options.profile === 'Modern2026') {
      const open = (file: Buffer, pass: string) =>
        run(openssl, ['pkcs12', '-info', '-nokeys', '-passin', `pass:${pass}`, '-in', saved(file)]);
      for (const file of files) {
        expect(await open(file, password)).toMatchObject({ code: 0, output: expect.stringContaining('PBMAC1') });
        expect((await open(file, 'wrong')).output).toContain('Mac verify error');
      }
      expect((await open(files[0], password)).stdout).toContain(cert.slice(0, cert.indexOf('-----END')));
      files = files.map(withoutMac);
    }
    const [keystore, truststore] = files.map(saved);
    const list = (file: string) =>
      runOk(join(jdk, 'keytool'), ['-list', '-v', '-storepass', password, '-keystore', file]);
    const parts = format === 'jks' ? ['Alias name: kafka', 'Alias name: ca', 'chain length: 2'] : ['chain length: 3'];
    const [keys, trusted] = await Promise.all([list(keystore), list(truststore)]);
    for (const part of [...parts, 'PrivateKeyEntry', leaf.fingerprint256]) expect(keys).toContain(part);
    for (const part of ['contains 1 entry', 'trustedCertEntry', roots[0].fingerprint256])
      expect(trusted).toContain(part);
    handshakes.push(format, keystore, truststore);
    expected.push(`${leaf.raw.toString('base64')} ${leaf.raw.toString('base64')}\n`);
  }
  const program = join(import.meta.dirname, 'Handshake.java');
  expect(await runOk(join(jdk, 'java'), [program, password, ...handshakes])).toBe(expected.join(''));
}, 300_000);

test('a keystore is rewritten only when its content or its password changes', async (context) => {
  const keytool = await toolOrSkip('keytool', context);
  await tenant.ca('ca');
  const under = (key: string) => ({ create: true, passwordSecretRef: { name: 'passwords', key } });
  const certificate = await tenant.certificate('java', {
    issuerRef: { name: 'ca' },
    keystores: { jks: under('jks'), pkcs12: under('p12') },
  });
  const passwords = await cluster.api.create(secret({ p12: 'first secret' }, tenant.meta('passwords')));
  await eventually(async () => (await tenant.refused(certificate, 'PasswordNotFound')).includes('keystores.jks.'));
  await cluster.api.patch(passwords, { data: { jks: base64('first secret') } });
  let before = await tenant.issued(certificate);

  async function changedBy(change: Promise<unknown>): Promise<string[]> {
    await change;
    const { data, metadata } = before.object;
    before = await eventually(async () => {
      const now = await tenant.issued(certificate);
      return now.object.metadata.resourceVersion !== metadata.resourceVersion && now;
    });
    const after = before.object.data;
    return Object.keys({ ...data, ...after })
      .filter((name) => data[name] !== after[name])
      .sort();
  }
  const edit = (spec: object) => changedBy(cluster.api.patch(certificate, { spec }));
  const setPassword = (key: string) =>
    changedBy(cluster.api.patch(passwords, { data: { [key]: base64('second secret') } }));
  expect(await edit({ secretTemplate: { labels: { a: 'b' } } })).toEqual([]);
  expect(await setPassword('jks')).toEqual(['keystore.jks', 'truststore.jks']);
  expect(await setPassword('p12')).toEqual(['keystore.p12', 'truststore.p12']);
  expect(await edit({ keystores: { jks: { alias: 'ca' } } })).toEqual(['keystore.jks']);
  expect(await edit({ keystores: { pkcs12: { profile: 'LegacyDES' } } })).toEqual(['keystore.p12', 'truststore.p12']);
  expect(await changedBy(renew(cluster.api, certificate))).toEqual([
    'keystore.jks',
    'keystore.p12',
    'tls.crt',
    'tls.key',
  ]);
  for (const name of ['keystore.jks', 'keystore.p12']) {
    const list = (password: string) =>
      run(keytool, ['-list', '-storepass', password, '-keystore', saved(before.bytes(name))]);
    const [right, wrong] = await Promise.all([list('second secret'), list('first secret')]);
    expect(right.stdout).toContain('PrivateKeyEntry');
    expect(wrong.output).toContain('password was incorrect');
  }
  await edit({ keystores: { jks: null } });
  expect(Object.keys(before.object.data).filter((name) => name.endsWith('.jks'))).toEqual([]);
});

/** A Certificate with a Secret of its own, whose certificate is valid between these days from now. */
async function aged(from: number, to: number, renewal: object) {
  const leaf = await makeLeaf({ hosts: ['web.example'], notBefore: from * 86_400, notAfter: to * 86_400 });
  const annotations = { 'cert-manager.io/certificate-name': 'web', 'cert-manager.io/issuer-name': 'self' };
  await cluster.api.create(secret(pair(leaf), { ...tenant.meta('web-tls'), annotations }));
  const spec = { commonName: 'web.example', usages: ['digital signature'], renewal };
  return { leaf, certificate: await tenant.certificate('web', spec) };
}

test('a renewal waits for its window, unless that would miss the expiry', async () => {
  const opens = new Date(Math.floor((Date.now() + 12 * HOUR) / HOUR) * HOUR);
  const windows = (cron: string) => [{ cron, windowDuration: '1h' }];
  const daily = { policy: 'RenewBefore', windows: windows(`0 ${opens.getUTCHours()} * * *`) };
  const { leaf, certificate } = await aged(-20.1, 9.9, daily);
  const waiting = await tenant.issued(certificate);
  expect(waiting.cert).toBe(leaf.cert);
  expect(Date.parse(waiting.status.renewalTime)).toBe(opens.getTime());

  const late = new Date(Date.now() + 20 * DAY);
  const yearly = windows(`0 0 ${late.getUTCDate()} ${late.getUTCMonth() + 1} *`);
  await cluster.api.patch(certificate, { spec: { renewal: { windows: yearly } } });
  await tenant.reissued(certificate, waiting);
  expect((await waitForEvent(cluster.api, certificate, 'WindowError')).message).toContain('spec.renewal.windows');
});

test('under the policy Disabled a certificate expires, and only "cmctl renew" replaces it', async () => {
  const { leaf, certificate } = await aged(-90, -1, { policy: 'Disabled' });
  expect(await tenant.refused(certificate, 'Expired')).toContain('spec.renewal.policy is Disabled');
  expect((await tenant.read(certificate)).cert).toBe(leaf.cert);
  await renew(cluster.api, certificate);
  const { status } = await tenant.reissued(certificate, { cert: leaf.cert, status: { revision: 0 } });
  expect(Object.keys(status).sort()).toEqual(['conditions', 'notAfter', 'notBefore', 'revision']);
});

test("issuers have cert-manager's gauges, and a bad URL is named", async () => {
  const bad = await tenant.issuer('bad', { selfSigned: { crlDistributionPoints: ['http://bücher.example'] } });
  const shared = await cluster.api.create(clusterIssuer({ selfSigned: {} }));
  expect(await tenant.refused(bad, 'InvalidSpec')).toContain('spec.selfSigned.crlDistributionPoints[0]');
  const series = async (name: string, labels: Record<string, string>) =>
    (await controller.metrics()).all(name, labels).map((sample) => `${sample.labels.condition}=${sample.value}`);
  await expect
    .poll(() => series('certmanager_issuer_ready_status', tenant.meta('bad')))
    .toEqual(['True=0', 'False=1', 'Unknown=0']);
  await tenant.has(shared, 'IsReady');
  await expect
    .poll(() => series('certmanager_clusterissuer_ready_status', { name: shared.metadata.name }))
    .toEqual(['True=1', 'False=0', 'Unknown=0']);
});
