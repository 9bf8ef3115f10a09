// What one running controller makes of Certificates: operators' shapes, each field, takeovers and mistakes.
import { createPrivateKey } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, beforeEach, describe, expect, test } from 'vitest';
import {
  admissionCall,
  base64,
  type Controller,
  eventsOf,
  eventually,
  eventuallyPasses,
  fromCertificate,
  isWrite,
  type KubeObject,
  makeCa,
  makeLeaf,
  runOk,
  secret,
  tempDir,
  validatingWebhook,
  waitForEvent,
} from '../../../harness/vitest.ts';
import { clusterIssuer, conditionOf, NO_OVERLAP, ON, pair, renew, Tenant, useIssuerCluster } from './objects.ts';

const cluster = useIssuerCluster();
const DAY = 86_400_000;
let controller: Controller;
let tenant: Tenant;

beforeAll(async () => {
  controller = await cluster.startController([ON, NO_OVERLAP, '--cluster-resource-namespace=default', '--v=1']);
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

const describeWithOpenSsl = (pem: string) =>
  runOk('openssl', ['x509', '-noout', '-text', '-nameopt', 'utf8,sep_comma_plus_space', '-in', saved(pem)]);

describe("an operator's manifests", () => {
  const shapes: Record<string, (dnsNames: string[]) => Promise<KubeObject>> = {
    'a self-signed leaf with all defaults': (dnsNames) =>
      tenant.certificate('serving', { dnsNames, privateKey: undefined }),
    'a leaf that arrives before its CA, and has the same subject': async (dnsNames) => {
      const usages = ['server auth', 'client auth'];
      const leaf = await tenant.certificate('serving', {
        dnsNames,
        usages,
        commonName: 'ca',
        issuerRef: { name: 'ca' },
      });
      await tenant.refused(leaf, 'IssuerNotFound');
      await tenant.ca('ca');
      return leaf;
    },
    'a CA from a selfSigned ClusterIssuer': async (dnsNames) => {
      const { metadata } = await cluster.api.create(clusterIssuer({ selfSigned: {} }));
      await tenant.ca('ca', { issuerRef: { name: metadata.name, kind: 'ClusterIssuer', group: 'cert-manager.io' } });
      return tenant.certificate('serving', { dnsNames, issuerRef: { name: 'ca', kind: 'Issuer' }, secretTemplate: {} });
    },
    'a ca ClusterIssuer': async (dnsNames) => {
      const ca = await makeCa({ algorithm: 'rsa' });
      const { metadata } = await cluster.api.create(secret({ 'tls.crt': ca.cert, 'tls.key': ca.key }));
      await cluster.api.create(clusterIssuer({ ca: { secretName: metadata.name } }, metadata.name));
      return tenant.certificate('serving', { dnsNames, issuerRef: { name: metadata.name, kind: 'ClusterIssuer' } });
    },
    'an intermediate CA': async (dnsNames) => {
      await tenant.ca('root', { privateKey: { algorithm: 'Ed25519' } });
      await tenant.ca('middle', { issuerRef: { name: 'root' } });
      return tenant.certificate('serving', { dnsNames, issuerRef: { name: 'middle' } });
    },
  };

  test.each(Object.keys(shapes))("the API server's call works with %s", async (shape) => {
    const server = await cluster.startWebhook({ namespace: tenant.name });
    const annotations = fromCertificate({ metadata: tenant.meta('serving') });
    const target = await cluster.api.create(
      validatingWebhook({ clientConfig: server.clientConfig, intercept: true, annotations }),
    );
    const issued = await tenant.issued(await shapes[shape](server.hosts));
    server.setCertificate(issued);
    await eventuallyPasses(() => admissionCall(cluster.api, target));
    expect(issued.chain).toHaveLength(shape === 'an intermediate CA' ? 2 : 1);
    expect(issued.roots).toHaveLength(1);
    expect(
      await runOk('openssl', [
        'verify',
        '-CAfile',
        saved(issued.ca),
        '-untrusted',
        saved(issued.cert),
        saved(issued.cert),
      ]),
    ).toContain('OK');
  });
});

describe('fields', () => {
  test("the defaults, the Secret, the status and the metrics are cert-manager's", async () => {
    const certificate = await tenant.certificate('plain', { privateKey: undefined });
    const { object, cert, key, ca, leaf, status } = await tenant.issued(certificate);
    const text = await describeWithOpenSsl(cert);
    expect(text).toMatch(/Subject: *\n/);
    expect(text).toContain('Public-Key: (2048 bit)');
    expect(text).toContain('sha256WithRSAEncryption');
    expect(text).toMatch(/Key Usage: critical\s+Digital Signature, Key Encipherment\n/);
    expect(text).toMatch(/Alternative Name: critical\s+DNS:plain.example\n/);
    expect(text).toContain('CA:FALSE');
    expect(text).not.toContain('Extended Key Usage');
    expect(key).toMatch(/^-----BEGIN RSA PRIVATE KEY-----/);
    expect(ca).toBe(cert);

    expect(object.type).toBe('kubernetes.io/tls');
    expect(Object.keys(object.data)).toEqual(['ca.crt', 'tls.crt', 'tls.key']);
    expect(object.metadata.ownerReferences).toBeUndefined();
    expect(object.metadata.labels).toEqual({ 'controller.cert-manager.io/fao': 'true' });
    expect(object.metadata.annotations).toEqual({
      'cert-manager.io/alt-names': 'plain.example',
      'cert-manager.io/certificate-name': 'plain',
      'cert-manager.io/common-name': '',
      'cert-manager.io/ip-sans': '',
      'cert-manager.io/issuer-group': '',
      'cert-manager.io/issuer-kind': '',
      'cert-manager.io/issuer-name': 'self',
      'cert-manager.io/uri-sans': '',
      'cainjector/certificate-state': expect.stringContaining('"version":1'),
    });

    const start = Date.parse(leaf.validFrom);
    const dates = [status.notBefore, status.renewalTime, status.notAfter].map(Date.parse);
    expect(dates).toEqual([start, start + 60 * DAY, start + 90 * DAY]);
    expect(Date.parse(leaf.validTo)).toBe(start + 90 * DAY);
    expect(status).toMatchObject({ revision: 1, conditions: [{ type: 'Ready', status: 'True' }] });
    await eventuallyPasses(async () => {
      const metrics = await controller.metrics();
      const labels = { ...tenant.meta('plain'), issuer_name: 'self' };
      const ready = (condition: string) =>
        metrics.value('certmanager_certificate_ready_status', { ...labels, condition });
      expect(['True', 'False', 'Unknown'].map(ready)).toEqual([1, 0, 0]);
      const time = (name: string) => metrics.value(`certmanager_certificate_${name}_timestamp_seconds`, labels)! * 1000;
      expect(['not_before', 'renewal', 'not_after', 'expiration'].map(time)).toEqual([...dates, dates[2]]);
    });

    await cluster.api.delete(certificate);
    await eventually(
      async () =>
        (await controller.metrics()).all('certmanager_certificate_ready_status', tenant.meta('plain')).length === 0,
    );
    expect((await tenant.read(certificate)).cert).toBe(cert);
  });

  test('OpenSSL reads back the names, the subject, the usages and the lifetime', async () => {
    const certificate = await tenant.certificate('full', {
      commonName: 'Zürich *',
      subject: {
        organizations: ['Acme, Inc.'],
        organizationalUnits: ['b', 'a'],
        countries: ['CH'],
        provinces: ['ZH'],
        localities: ['Town'],
        streetAddresses: ['1 Road'],
        postalCodes: ['8000'],
        serialNumber: '42',
      },
      dnsNames: ['Web.Example.', '*.example.com'],
      ipAddresses: ['10.0.0.1', '2001:DB8::1'],
      uris: ['spiffe://cluster.local/ns/a'],
      emailAddresses: ['a@example.com'],
      isCA: true,
      usages: ['crl sign', 'decipher only', 'server auth', 'code signing'],
      duration: '100h',
      renewBeforePercentage: 10,
      revisionHistoryLimit: 1,
      encodeUsagesInRequest: false,
    });
    const { cert, object, status } = await tenant.issued(certificate);
    const text = await describeWithOpenSsl(cert);
    expect(text).toContain(
      'Subject: C=CH, ST=ZH, L=Town, street=1 Road, postalCode=8000, O=Acme, Inc., OU=a + OU=b, CN=Zürich *, serialNumber=42',
    );
    expect(text).toContain(
      'DNS:Web.Example., DNS:*.example.com, email:a@example.com, IP Address:10.0.0.1, IP Address:2001:DB8:0:0:0:0:0:1, URI:spiffe://cluster.local/ns/a',
    );
    expect(text).toMatch(/critical\s+Certificate Sign, CRL Sign, Decipher Only\n/);
    expect(text).toMatch(/\sTLS Web Server Authentication, Code Signing\n/);
    expect(text).toContain('CA:TRUE');
    const hoursIn = (time: string) => (Date.parse(time) - Date.parse(status.notBefore)) / 3_600_000;
    expect([status.renewalTime, status.notAfter].map(hoursIn)).toEqual([90, 100]);
    expect(object.metadata.annotations).toMatchObject({
      'cert-manager.io/subject-organizations': '"Acme, Inc."',
      'cert-manager.io/ip-sans': '10.0.0.1,2001:db8::1',
      'cert-manager.io/email-sans': 'a@example.com',
    });
  });

  test.each([
    [{ size: 3072, encoding: 'PKCS8' }, undefined, 'PRIVATE KEY', '(3072 bit)', 'sha384WithRSAEncryption'],
    [{}, 'SHA512WithRSA', 'RSA PRIVATE KEY', '(2048 bit)', 'sha512WithRSAEncryption'],
    [{ algorithm: 'ECDSA', size: 521 }, undefined, 'EC PRIVATE KEY', 'P-521', 'ecdsa-with-SHA512'],
    [
      { algorithm: 'ECDSA', size: 384, encoding: 'PKCS8' },
      'ECDSAWithSHA256',
      'PRIVATE KEY',
      'P-384',
      'ecdsa-with-SHA256',
    ],
    [{ algorithm: 'Ed25519' }, 'PureEd25519', 'PRIVATE KEY', 'ED25519 Public-Key', 'Signature Algorithm: ED25519'],
  ])('OpenSSL reads back the key %j, signed with %s', async (privateKey, signatureAlgorithm, label, ...expected) => {
    const { cert, key } = await tenant.issued(await tenant.certificate('key', { privateKey, signatureAlgorithm }));
    const text = await describeWithOpenSsl(cert);
    for (const part of expected) expect(text).toContain(part);
    expect(key.split('\n')[0]).toBe(`-----BEGIN ${label}-----`);
    expect(await runOk('openssl', ['pkey', '-pubout', '-in', saved(key)])).toBe(
      await runOk('openssl', ['x509', '-noout', '-pubkey', '-in', saved(cert)]),
    );
  });

  test("secretTemplate and additionalOutputFormats come and go with no reissue, and others' keys stay", async () => {
    const certificate = await tenant.certificate('extras');
    const before = await tenant.issued(certificate);
    await cluster.api.patch(before.object, { metadata: { labels: { theirs: 'x' } }, data: { theirs: base64('x') } });
    const secretTemplate = { labels: { team: 'a' }, annotations: { 'example.com/note': 'b' } };
    const additionalOutputFormats = [{ type: 'DER' }, { type: 'CombinedPEM' }];
    await cluster.api.patch(certificate, { spec: { secretTemplate, additionalOutputFormats } });
    const added = await tenant.issued(certificate);
    expect(added.object.metadata).toMatchObject(secretTemplate);
    expect(added.bytes('tls-combined.pem').toString()).toBe(`${before.key}\n${before.cert}`);
    expect(added.bytes('key.der')).toEqual(createPrivateKey(before.key).export({ type: 'sec1', format: 'der' }));

    await cluster.api.patch(certificate, { spec: { secretTemplate: null, additionalOutputFormats: null } });
    const { object } = await tenant.issued(certificate);
    expect(object.data).toEqual({ ...before.object.data, theirs: base64('x') });
    expect(object.metadata.labels).toEqual({ ...before.object.metadata.labels, theirs: 'x' });
    expect(object.metadata.annotations).toEqual(before.object.metadata.annotations);
  });
});

describe('changes', () => {
  test('a changed spec reissues, with a new key unless rotationPolicy is Never', async () => {
    await tenant.ca('ca');
    const certificate = await tenant.certificate('web', { issuerRef: { name: 'ca' } });
    let before = await tenant.issued(certificate);
    for (const [spec, sameKey] of [
      [{ dnsNames: ['other.example'] }, false],
      [{ duration: '48h' }, false],
      [{ usages: ['digital signature'], privateKey: { rotationPolicy: 'Never' } }, true],
      [{ privateKey: { encoding: 'PKCS8' } }, true],
    ] as const) {
      await cluster.api.patch(certificate, { spec });
      const after = await tenant.reissued(certificate, before);
      expect(after.leaf.publicKey.equals(before.leaf.publicKey)).toBe(sameKey);
      expect(after.status.revision).toBe(before.status.revision + 1);
      before = after;
    }
    await cluster.api.patch(certificate, { spec: { privateKey: { size: 384 } } });
    expect(await tenant.refused(certificate, 'CannotRegenerateKey')).toContain('Always');
    expect((await tenant.read(certificate)).key).toBe(before.key);
  });

  test('a deleted or damaged Secret comes back', async () => {
    const certificate = await tenant.certificate('web');
    const first = await tenant.issued(certificate);
    await cluster.api.patch(first.object, { data: { 'ca.crt': null } });
    await eventually(async () => (await tenant.read(certificate)).ca === first.cert);
    await cluster.api.patch(first.object, { data: { 'tls.key': base64((await makeLeaf()).key) } });
    const second = await tenant.reissued(certificate, first);
    expect(second.leaf.checkPrivateKey(createPrivateKey(second.key))).toBe(true);
    await cluster.api.delete(second.object);
    expect((await tenant.reissued(certificate, second)).status.revision).toBe(3);
  });

  test('"cmctl renew" renews once', async () => {
    const certificate = await tenant.certificate('web');
    const before = await tenant.issued(certificate);
    await renew(cluster.api, certificate);
    const { status } = await tenant.reissued(certificate, before);
    expect(status).toMatchObject({ revision: 2, conditions: [{ type: 'Ready' }] });
  });

  test('a Secret that fits keeps its data, whoever wrote it', async () => {
    const theirs = await makeLeaf({ hosts: ['web.example'] });
    const data = { 'tls.crt': theirs.cert, 'tls.key': theirs.key, 'ca.crt': `# ours\n${theirs.cert}` };
    const before = await cluster.api.create(secret(data, tenant.meta('web-tls')));
    const spec = { commonName: 'web.example', usages: ['digital signature', 'server auth'] };
    const { object, status } = await tenant.issued(await tenant.certificate('web', spec));
    expect(object.data).toEqual(before.data);
    expect(object.metadata.annotations).toMatchObject({
      'cert-manager.io/certificate-name': 'web',
      'cert-manager.io/issuer-name': 'self',
    });
    expect(Date.parse(status.notAfter)).toBe(theirs.notAfter.getTime());
  });

  test('a certificate from a clock that was far ahead is replaced', async () => {
    const early = await makeLeaf({ hosts: ['web.example'], notBefore: 250 * 86_400, notAfter: 340 * 86_400 });
    await cluster.api.create(secret({ 'tls.crt': early.cert, 'tls.key': early.key }, tenant.meta('web-tls')));
    const certificate = await tenant.certificate('web', { commonName: 'web.example', usages: ['digital signature'] });
    expect(Date.parse((await tenant.issued(certificate)).leaf.validFrom)).toBeLessThanOrEqual(Date.now());
  });

  test('a fight over the Secret is damped, and names the other writer', async () => {
    const certificate = await tenant.certificate('web');
    const { object } = await tenant.issued(certificate);
    const since = cluster.audit.mark();
    await eventually(async () => {
      await cluster.api.patch(object, { data: { 'ca.crt': base64('theirs') } }, { fieldManager: 'rival' });
      return conditionOf(await cluster.api.get(certificate))?.reason === 'Contested';
    });
    expect((await waitForEvent(cluster.api, certificate, 'Contested')).message).toContain('"rival"');
    const writes = (await cluster.controller.requests(since)).filter(
      ({ verb, name, status }) => verb === 'update' && name === 'web-tls' && status === 200,
    );
    expect(writes.length).toBeLessThanOrEqual(7);
  });
});

describe('mistakes', () => {
  test.each([
    [{ ipAddresses: ['10.0.0.256'] }, 'InvalidSpec', 'spec.ipAddresses[0]'],
    [{ literalSubject: 'CN=a, Inc.' }, 'InvalidSpec', 'spec.literalSubject has " Inc."'],
    [
      { renewal: { policy: 'RenewBefore', windows: [{ cron: '0 24 * * *', windowDuration: '1h' }] } },
      'InvalidSpec',
      'spec.renewal.windows[0].cron has "24" for the hour',
    ],
    [{ dnsNames: Array(3000).fill('many.example') }, 'LimitExceeded', 'larger than 32 KiB'],
    [{ issuerRef: { name: 'absent' } }, 'IssuerNotFound', '"absent"'],
  ])('mistake %# is reported once, and the Secret stays', async (spec, reason, message) => {
    const certificate = await tenant.certificate('web');
    const { object } = await tenant.issued(certificate);
    await cluster.api.patch(certificate, { spec });
    expect(await tenant.refused(certificate, reason)).toContain(message);
    await waitForEvent(cluster.api, certificate, reason);
    await cluster.api.annotate(certificate, { touched: 'yes' });
    await tenant.barrier();
    expect(controller.lines(tenant.name).filter((line) => line.includes(reason))).toHaveLength(1);
    expect(await cluster.api.get(object)).toEqual(object);
    expect(
      (await controller.metrics()).value('cainjector_certificate_problem', { ...tenant.meta('web'), reason }),
    ).toBe(1);
  });

  test('an acme issuer is Unsupported, and a Certificate of another group gets no write at all', async () => {
    const external = await tenant.certificate('external', { issuerRef: { name: 'self', group: 'example.com' } });
    const issuer = await tenant.issuer('acme', {
      acme: { server: 'https://acme.invalid', privateKeySecretRef: { name: 'account' } },
    });
    const certificate = await tenant.certificate('web', { issuerRef: { name: 'acme' } });
    for (const object of [issuer, certificate])
      expect(await tenant.refused(object, 'Unsupported')).toMatch(/acme .* needs cert-manager/);
    await tenant.barrier();
    expect(await cluster.api.get(external)).toEqual(external);
    expect(await cluster.api.find(tenant.secretRef('external-tls'))).toBeUndefined();
    expect(await eventsOf(cluster.api, external)).toEqual([]);
  });

  test.each([
    ['is missing', async () => undefined, 'ErrGetKeyPair', 'does not exist'],
    ['has expired', async () => pair(await makeCa({ notAfter: -60 })), 'ErrInvalidKeyPair', 'expired at'],
    ['is no CA', async () => pair(await makeLeaf()), 'ErrInvalidKeyPair', 'not a CA'],
    [
      'has the wrong key',
      async () => pair({ ...(await makeCa()), key: (await makeCa()).key }),
      'ErrInvalidKeyPair',
      'not the key',
    ],
    ['has no key', async () => ({ 'tls.crt': (await makeCa()).cert }), 'ErrGetKeyPair', 'private key in tls.key'],
  ])('a CA that %s is named, and harms no Secret', async (_, broken, reason, cause) => {
    const good = secret(pair(await makeCa()), tenant.meta('ca'));
    await cluster.api.create(good);
    const issuer = await tenant.issuer('ca', { ca: { secretName: 'ca' } });
    const old = await tenant.certificate('old', { issuerRef: { name: 'ca' } });
    const { object } = await tenant.issued(old);

    const data = await broken();
    await (data ? cluster.api.update(secret(data, tenant.meta('ca'))) : cluster.api.delete(good));
    expect(await tenant.refused(issuer, reason)).toContain(cause);
    const fresh = await tenant.certificate('new', { issuerRef: { name: 'ca' } });
    expect(await tenant.refused(fresh, 'IssuerNotReady')).toContain(cause);
    // What it serves still works.
    const held = await tenant.has(old, 'IssuerNotReady', 'Issuing');
    expect(conditionOf(held)?.status).toBe('True');
    expect(conditionOf(held, 'Issuing')?.message).toContain(cause);
    expect(await cluster.api.find(tenant.secretRef('new-tls'))).toBeUndefined();

    await cluster.api.apply(good);
    await tenant.issued(fresh);
    await tenant.has(issuer, 'KeyPairVerified');
    expect(await cluster.api.get(object)).toEqual(object);
  });

  test("a copy of the CA's Secret under rotationPolicy Never is left alone", async () => {
    const { object } = await tenant.issued(await tenant.ca('ca'));
    const copy = await cluster.api.create({ ...object, metadata: tenant.meta('web-tls') });
    const spec = {
      commonName: 'ca',
      issuerRef: { name: 'ca' },
      privateKey: { algorithm: 'ECDSA', rotationPolicy: 'Never' },
    };
    expect(await tenant.refused(await tenant.certificate('web', spec), 'SecretConflict')).toContain('key of a CA');
    expect(await cluster.api.get(copy)).toEqual(copy);
  });

  test('an issuer that depends on itself names the circle', async () => {
    const one = await tenant.ca('one');
    const two = await tenant.ca('two', { issuerRef: { name: 'one' } });
    const before = await Promise.all([one, two].map((certificate) => tenant.issued(certificate)));
    await cluster.api.patch(one, { spec: { issuerRef: { name: 'two' } } });
    const path = ['Issuer two', 'Certificate two', 'Issuer one', 'Certificate one', 'Issuer two'];
    expect(await tenant.refused(one, 'IssuerNotReady')).toContain(
      path.map((step) => step.replace(' ', ` ${tenant.name}/`)).join(' needs '),
    );
    await tenant.barrier();
    for (const { object } of before) expect(await cluster.api.get(object)).toEqual(object);
  });

  test("an Issuer reads only in its own namespace, and a ClusterIssuer cannot name another's Issuer", async () => {
    const other = await Tenant.create(cluster.api);
    await other.issuer('self');
    await other.issued(await other.ca('ca'));
    const slash = await tenant.issuer('slash', { ca: { secretName: `../../${other.name}/secrets/ca-tls` } });
    await tenant.refused(slash, 'InvalidSpec');
    expect(
      conditionOf(await tenant.has(await tenant.issuer('same', { ca: { secretName: 'ca-tls' } }), 'ErrGetKeyPair'))
        ?.message,
    ).toContain(`${tenant.name}/ca-tls`);
    const issuerRef = { kind: 'ClusterIssuer', name: `${other.name}/ca` };
    await tenant.refused(await tenant.certificate('web', { issuerRef }), 'IssuerNotFound');
  });

  test.each([
    [
      'cainjector/owner',
      async () => secret(pair(await makeLeaf()), { annotations: { 'cainjector/owner': 'Service/web' } }),
    ],
    ['kubernetes.io/basic-auth', async () => ({ ...secret({ username: 'a' }), type: 'kubernetes.io/basic-auth' })],
    ['is immutable', async () => ({ ...secret(pair(await makeLeaf())), immutable: true })],
    [
      'the key of the CA of Issuer',
      async () => {
        await tenant.has(await tenant.issuer('theirs', { ca: { secretName: 'web-tls' } }), 'ErrGetKeyPair');
        return secret(pair(await makeCa()));
      },
    ],
    [
      'Upgrade cainjector',
      async () => secret(pair(await makeLeaf()), { annotations: { 'cainjector/certificate-state': '{"version":2}' } }),
    ],
  ])('a Secret is never overwritten: %s', async (cause, build) => {
    const built: KubeObject = await build();
    const before = await cluster.api.create({ ...built, metadata: { ...built.metadata, ...tenant.meta('web-tls') } });
    expect(await tenant.refused(await tenant.certificate('web'), 'SecretConflict')).toContain(cause);
    expect(await cluster.api.get(before)).toEqual(before);
    expect(await cluster.api.find(tenant.secretRef('web-tls-cainjector-next'))).toBeUndefined();
  });

  test('of two Certificates that name one Secret the older has it, until it is gone', async () => {
    const older = await tenant.certificate('z', { secretName: 'shared' });
    const { object } = await tenant.issued(older);
    const younger = await tenant.certificate('a', { secretName: 'shared' });
    expect(await tenant.refused(younger, 'SecretConflict')).toContain(`Certificate ${tenant.name}/z`);
    expect(await cluster.api.get(object)).toEqual(object);
    await cluster.api.delete(older);
    expect((await tenant.issued(younger)).leaf.subjectAltName).toBe('DNS:a.example');
  });
});

test('at rest it writes nothing, has asked for every Secret by name or by the label of issued ones, and has logged no key', async () => {
  const certificate = await tenant.certificate('web');
  await tenant.issued(certificate);
  await tenant.barrier();
  const since = cluster.audit.mark();
  await cluster.api.annotate(certificate, { touched: 'yes' });
  await cluster.api.annotate(tenant.secretRef('web-tls'), { touched: 'yes' });
  await tenant.barrier();
  const recent = await cluster.controller.requests(since);
  expect(
    recent.filter(
      (request) => isWrite(request) && request.namespace === tenant.name && request.name?.startsWith('web'),
    ),
  ).toEqual([]);
  const all = await cluster.controller.requests();
  const unnamed = all.filter(({ resource, verb, name }) => resource === 'secrets' && verb !== 'create' && !name);
  expect(unnamed.filter(({ uri }) => !uri.includes('labelSelector=controller.cert-manager.io%2Ffao%3Dtrue&'))).toEqual(
    [],
  );
  expect(controller.lines(/PRIVATE KEY|LS0tLS1|first secret/)).toEqual([]);
});

test('each of three "cmctl renew" within one second reissues once', async () => {
  const certificate = await tenant.certificate('web');
  const at = new Date();
  let issued = await tenant.issued(certificate);
  for (const revision of [2, 3, 4]) {
    await renew(cluster.api, certificate, at);
    issued = await tenant.reissued(certificate, issued);
    expect(issued.status.revision).toBe(revision);
  }
});

test('an operator renews by setting Issuing with a reason of its own', async () => {
  const certificate = await tenant.certificate('web');
  const first = await tenant.issued(certificate);
  await renew(cluster.api, certificate, new Date(), 'ClusterScaled');
  expect((await tenant.reissued(certificate, first)).status).toMatchObject({
    revision: 2,
    conditions: [{ type: 'Ready' }],
  });
});
