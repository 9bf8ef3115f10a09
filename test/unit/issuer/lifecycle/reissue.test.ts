import fc from 'fast-check';
import { expect, test } from 'vitest';
import { type CertificateSpec, readCertificateSpec } from '../../../../src/api/certificate-spec.ts';
import { systemClock } from '../../../../src/base/clock.ts';
import { derOf } from '../../../../src/issuer/lifecycle/chain.ts';
import { generateKey } from '../../../../src/issuer/lifecycle/keys.ts';
import { overlapFor } from '../../../../src/issuer/lifecycle/overlap.ts';
import { nextStep } from '../../../../src/issuer/lifecycle/plan.ts';
import { mismatches, renewalTime, whyReissue } from '../../../../src/issuer/lifecycle/reissue.ts';
import { rootsFor } from '../../../../src/issuer/lifecycle/roots.ts';
import { requestCertificate } from '../../../../src/issuer/lifecycle/sign.ts';
import { signerWith } from '../../../../src/issuer/signers/ca.ts';
import { readCa } from '../../../../src/issuer/signers/ca-secret.ts';
import { SELF_SIGNER } from '../../../../src/issuer/signers/self-signed.ts';
import type { Signer } from '../../../../src/issuer/signers/signer.ts';
import {
  pendingSecretOf,
  readStaged,
  readStored,
  type StoredCertificate,
} from '../../../../src/issuer/stores/decode-certificate.ts';
import { changesAnything, changesData, encodeSecret } from '../../../../src/issuer/stores/encode-certificate.ts';
import { keystoresFor } from '../../../../src/issuer/stores/keystores.ts';
import { isKeystoreOf } from '../../../../src/issuer/stores/pkcs12.ts';
import { isObjectName } from '../../../../src/kube/names.ts';
import { toBundle } from '../../../../src/pki/certificate.ts';

const NOW = Date.parse('2030-01-01T00:00:00.700Z');
const [HOUR, DAY] = [3_600_000, 86_400_000];
const SELF = SELF_SIGNER;
const PLAIN = { overlap: 0, distrusted: [], keyOrigin: 'own' } as const;
const BASE = { secretName: 'tls', issuerRef: { name: 'issuer' }, dnsNames: ['a'], privateKey: { algorithm: 'ECDSA' } };
const specOf = (fields: object = {}) => readCertificateSpec({ ...BASE, ...fields }).value!;

const passwords = { pkcs12: 'p', jks: 'pässword' };

const RSA = { algorithm: 'RSA', size: 2048 } as const;
const rsaKey = generateKey(RSA);

async function sign(spec: CertificateSpec, signer: Signer, key: string, now: number) {
  const clock = { ...systemClock, now: () => now };
  const answer = await requestCertificate(signer, { spec, key, notBefore: now }, clock, new AbortController().signal);
  if (answer.is !== 'signed') throw new Error(JSON.stringify(answer));
  return answer.chain;
}

/** The Secret after the controller has issued into it. */
async function issue(
  spec: CertificateSpec,
  signer: Signer,
  stored?: StoredCertificate,
  now = NOW,
  sameKey?: string,
): Promise<StoredCertificate> {
  const key = sameKey ?? (await (spec.key.algorithm === 'RSA' ? rsaKey : generateKey(spec.key)));
  const chain = await sign(spec, signer, key, now);
  return readStored(
    await encodeSecret({ ...PLAIN, spec, stored, name: 'web', chain, is: 'new', revision: 0, passwords }, now),
    now,
  );
}

const signerIn = (stored: StoredCertificate): Signer =>
  signerWith({ ...readCa('ca', stored, [], stored.served!.leaf.notBefore), renewedBy: [], rootAnnotations: {} });
const caSpec = (fields: object = {}) => specOf({ isCA: true, commonName: 'ca', duration: '200000h', ...fields });

test('what is issued satisfies its own spec until it is due, so nothing is reissued or rewritten in a loop', async () => {
  const root = signerIn(await issue(caSpec({ privateKey: {} }), SELF, undefined, NOW, await generateKey(RSA)));
  const intermediate = signerIn(await issue(caSpec({ privateKey: { algorithm: 'Ed25519' } }), root));
  const text = fc.oneof(fc.string({ unit: 'binary', maxLength: 12 }), fc.string({ maxLength: 12 }), fc.constant('ca'));
  const few = <T>(item: fc.Arbitrary<T>) => fc.array(item, { maxLength: 3 });
  const some = (fields: Record<string, fc.Arbitrary<unknown>>) => fc.record(fields, { requiredKeys: [] });
  const oid = fc.constantFrom('1.3.6.1.4.1.311.20.2.3', '2.999.1', '2.5.4.17', '0.09.2147483647');
  const attribute = fc
    .tuple(fc.oneof(fc.constantFrom('CN', 'O', 'OU', 'DC'), oid), text)
    .map(([type, value]) => `${type}=${value.replace(/[ #+,;\\]/g, '\\$&')}`);
  const joined = (item: fc.Arbitrary<string>, by: string) =>
    fc.array(item, { minLength: 1, maxLength: 3 }).map((items) => items.join(by));
  const subject = fc.oneof(
    some({
      commonName: text,
      subject: some({ organizations: few(text), countries: few(text), postalCodes: few(text), serialNumber: text }),
    }),
    fc.record({ literalSubject: joined(joined(attribute, '+'), ', ') }),
  );
  const domains = few(fc.oneof(fc.domain(), fc.constantFrom('', '.A.b')));
  const subtrees = some({
    dnsDomains: domains,
    ipRanges: few(fc.tuple(fc.oneof(fc.ipV4(), fc.ipV6()), fc.nat(32)).map((parts) => parts.join('/'))),
    emailAddresses: fc.oneof(domains, few(fc.emailAddress())),
    uriDomains: domains,
  });
  const authority = fc.oneof(
    some({ isCA: fc.boolean() }),
    fc.record({
      isCA: fc.constant(true),
      nameConstraints: some({ critical: fc.boolean(), permitted: subtrees, excluded: subtrees }),
    }),
  );
  const window = fc.record({
    cron: fc.constantFrom('30 2 * * *', '*/7 * * * sat,sun', '@yearly', '0 0 30 2 *'),
    windowDuration: fc.constantFrom('1s', '2h', '10000h'),
    timezone: fc.constantFrom('UTC', 'America/Denver', 'Australia/Lord_Howe'),
  });
  const options = some({
    otherNames: few(fc.record({ oid, utf8Value: text.filter(Boolean) })),
    renewal: fc.record({ policy: fc.constant('RenewBefore'), windows: few(window) }),
    keystores: some({
      jks: fc.record({ create: fc.boolean(), password: fc.constant('p'), alias: text }),
      pkcs12: fc.constant({ create: true, password: 'p', profile: 'Modern2026' }),
    }),
    dnsNames: few(fc.oneof(fc.domain(), fc.constantFrom('A.b.', '*.c', '10.0.0.1', 'a, b'))),
    ipAddresses: few(fc.oneof(fc.ipV4(), fc.ipV6(), fc.constant('::ffff:10.0.0.1'))),
    uris: few(fc.webUrl({ withQueryParameters: true, withFragments: true })),
    emailAddresses: few(fc.emailAddress()),
    usages: few(
      fc.constantFrom(
        'signing',
        'digital signature',
        'cert sign',
        'decipher only',
        'any',
        's/mime',
        'email protection',
        'netscape sgc',
      ),
    ),
    duration: fc.oneof(
      fc.integer({ min: HOUR, max: 1e12 }).map((time) => `${time}ms`),
      fc.constant('2500000h'),
    ),
    additionalOutputFormats: few(fc.constantFrom({ type: 'DER' }, { type: 'CombinedPEM' })),
    secretTemplate: some({ labels: fc.constant({ constructor: 'a' }), annotations: fc.constant({ 'a/b': '' }) }),
  });
  const renewal = fc.oneof(
    some({ renewBefore: fc.constantFrom('5m', '59m59.9s') }),
    some({ renewBeforePercentage: fc.integer({ min: 1, max: 99 }) }),
  );
  const key = fc.constantFrom(
    { privateKey: { encoding: 'PKCS8' }, signatureAlgorithm: 'SHA384WithRSA' },
    { privateKey: {} },
    { privateKey: { algorithm: 'ECDSA', size: 384 }, signatureAlgorithm: 'ECDSAWithSHA512' },
    { privateKey: { algorithm: 'ECDSA' } },
    { privateKey: { algorithm: 'Ed25519', size: 256 } },
  );
  await fc.assert(
    fc.asyncProperty(
      fc.tuple(subject, authority, options).map((parts) => Object.assign({}, ...parts)),
      renewal,
      key,
      fc.constantFrom(SELF, root, intermediate),
      async (fields, renew, keyFields, signer) => {
        const spec = specOf({ ...fields, ...renew, ...keyFields });
        fc.pre(spec !== undefined);
        const stored = await issue(spec, signer);
        const { served } = stored;
        expect(mismatches(spec, served!.leaf, true)).toEqual([]);
        const due = Math.min(renewalTime(spec, served!.leaf), served!.root.notAfter);
        expect(due).toBeGreaterThan(NOW + 4000);
        for (const now of [NOW, due - 1]) expect(whyReissue({ ...PLAIN, spec, stored, signer }, now)).toBeUndefined();
        expect(whyReissue({ ...PLAIN, spec, stored, signer }, due)).toBeDefined();
        const write = { ...PLAIN, spec, name: 'web', chain: served!, is: 'fit', revision: 1, passwords } as const;
        expect(changesAnything(stored, await encodeSecret({ ...write, stored }, NOW))).toBe(false);
        const adopted = await encodeSecret({ ...write, stored: { ...stored, state: undefined } }, NOW);
        expect(changesData(stored, adopted)).toBe(false);
      },
    ),
    { seed: Number(process.env.CAINJECTOR_SPEC_SEED ?? 1), numRuns: Number(process.env.CAINJECTOR_SPEC_RUNS ?? 150) },
  );
}, 600_000);

test.each([
  [{ commonName: 'b' }, 'spec.commonName'],
  [{ subject: { localities: ['b'] } }, 'spec.subject'],
  [{ dnsNames: ['a.'] }, 'spec.dnsNames'],
  [{ ipAddresses: ['::1'] }, 'spec.ipAddresses'],
  [{ uris: ['a:b'] }, 'spec.uris'],
  [{ emailAddresses: ['a@b'] }, 'spec.emailAddresses'],
  [{ isCA: true }, 'spec.isCA'],
  [{ usages: ['signing'] }, 'spec.usages'],
  [{ duration: '2161h' }, 'spec.duration'],
  [{ signatureAlgorithm: 'ECDSAWithSHA384' }, 'spec.signatureAlgorithm'],
  [{ privateKey: {} }, 'spec.privateKey'],
  [{ privateKey: { algorithm: 'ECDSA', encoding: 'PKCS8' } }, 'spec.privateKey.encoding'],
  [{ issuerRef: { name: 'issuer', kind: 'ClusterIssuer' } }, 'another issuer'],
])('a change to %j reissues', async (change, why) => {
  const stored = await issue(specOf(), SELF);
  expect(whyReissue({ ...PLAIN, spec: specOf(change), stored, signer: SELF }, NOW)?.because).toContain(why);
});

test.each([
  { issuerRef: { name: 'issuer', kind: 'Issuer', group: 'cert-manager.io' } },
  {
    dnsNames: ['a', 'a'],
    usages: ['key encipherment', 'signing'],
    duration: '2160h',
    signatureAlgorithm: 'ECDSAWithSHA256',
  },
  { renewBefore: '1h', revisionHistoryLimit: 2, privateKey: { algorithm: 'ECDSA', rotationPolicy: 'Never' } },
])('a change to %j does not', async (change) => {
  const stored = await issue(specOf(), SELF);
  expect(whyReissue({ ...PLAIN, spec: specOf(change), stored, signer: SELF }, NOW)).toBeUndefined();
});

test.each([
  ['on time', '2030-03-01T02:00:00Z', '2030-03-02T02:00:00Z'],
  ['late', '2030-03-01T09:00:00Z', '2030-03-03T02:00:00Z'],
  ['with no window left', '2030-03-31T06:00:00Z', '2030-03-31T15:00:00Z'],
])('a new root that is published %s signs within a renewal window, if there is one', async (_, published, signs) => {
  const spec = specOf({ renewal: { policy: 'RenewBefore', windows: [{ cron: '0 2 * * *', windowDuration: '1h' }] } });
  const [old, next] = [await issue(spec, SELF), await issue(spec, SELF, undefined, Date.parse(published))];
  const { root } = next.served!;
  const stored = { ...old, state: { ...old.state!, added: { [root.sha256]: Date.parse(published) } } };
  expect(overlapFor({ ...PLAIN, spec, stored, signer: SELF, overlap: DAY }, root)?.until).toBe(Date.parse(signs));
});

const permitting = (domain: string, critical = false) => ({
  nameConstraints: { critical, permitted: { dnsDomains: [domain] } },
});
const upn = (utf8Value: string) => ({ otherNames: [{ oid: '1.3.6.1.4.1.311.20.2.3', utf8Value }] });

test.each([
  [{ literalSubject: 'CN=a,O=b' }, { literalSubject: 'O=b,CN=a' }, 'spec.literalSubject'],
  [{ literalSubject: 'CN=a,O=b' }, { literalSubject: 'CN=a+O=b' }, 'spec.literalSubject'],
  [{ literalSubject: 'CN=a,DC=b' }, { commonName: 'a' }, 'spec.subject'],
  [{ literalSubject: 'CN=a+O=b' }, { literalSubject: 'O=b + 2.5.4.3=\\61' }, undefined],
  [{ commonName: 'a' }, { literalSubject: 'CN=a' }, undefined],
  [{}, upn('a'), 'spec.otherNames'],
  [upn('a'), upn('b'), 'spec.otherNames'],
  [upn('a'), {}, 'spec.otherNames'],
  [{}, permitting('a'), 'spec.nameConstraints'],
  [permitting('a'), permitting('b'), 'spec.nameConstraints'],
  [permitting('a'), permitting('a', true), 'spec.nameConstraints'],
  [permitting('a'), {}, 'spec.nameConstraints'],
])('from %j to %j, what no longer matches is %s', async (before, after, field) => {
  const stored = await issue(specOf({ isCA: true, ...before }), SELF);
  const reissue = whyReissue({ ...PLAIN, spec: specOf({ isCA: true, ...after }), stored, signer: SELF }, NOW);
  expect(reissue?.because).toBe(field && `the certificate does not match ${field}`);
});

test('what cert-manager leaves in a certificate of a field that was removed does not reissue it', async () => {
  const stored = await issue(specOf({ isCA: true, ...upn('a'), ...permitting('a') }), SELF);
  const facts = { ...PLAIN, spec: specOf({ isCA: true }), stored: { ...stored, state: undefined }, signer: SELF };
  expect(whyReissue(facts, NOW)).toBeUndefined();
});

test('keystores follow tls.crt when it ends in a cross-certificate, and a truststore follows only the roots', async () => {
  const old = await issue(caSpec(), SELF);
  const root = await issue(caSpec({ commonName: 'new' }), SELF);
  const cross = await issue(caSpec({ commonName: 'new' }), signerIn(old), undefined, NOW, root.key);
  const keystore = { create: true, password: 'p' };
  const spec = specOf({ keystores: { jks: keystore, pkcs12: keystore } });
  const stored = await issue(spec, signerIn(root));
  const { served, published, files } = stored;
  const sent = [served!.leaf, cross.served!.leaf];
  const next = await keystoresFor({ spec, stored, chain: served!, passwords }, Buffer.from(toBundle(sent)), published);
  const key = derOf(served!.leaf.key);
  expect(isKeystoreOf(next.files['keystore.p12']!, key, sent, 'LegacyRC2', passwords.pkcs12)).toBe(true);
  expect(next.files['keystore.jks']!.includes(derOf(sent[1].pem))).toBe(true);
  for (const name of ['truststore.p12', 'truststore.jks']) expect(next.files[name]).toBe(files[name]);
});

test('a keystore that is damaged anywhere that matters, or is under another password, is made anew', async () => {
  const keystore = { create: true, password: 'p' };
  const spec = specOf({ keystores: { jks: keystore, pkcs12: { ...keystore, profile: 'Modern2026' } } });
  const stored = await issue(spec, SELF);
  const again = async (files: object, changed = {}) => {
    const input = {
      spec,
      stored: { ...stored, files },
      chain: stored.served!,
      passwords: { ...passwords, ...changed },
    };
    return (await keystoresFor(input, stored.files['tls.crt'], stored.published)).files;
  };
  for (const name of ['keystore.p12', 'truststore.p12', 'keystore.jks', 'truststore.jks']) {
    const file = stored.files[name]!;
    const flipped = Buffer.from(file.map((byte, index) => (index === 200 ? ~byte : byte)));
    const other = stored.files[name.replace(/^\w+/, (kind) => (kind === 'keystore' ? 'truststore' : 'keystore'))];
    for (const bad of [Buffer.of(), file.subarray(0, -1), flipped, other])
      expect((await again({ ...stored.files, [name]: bad }))[name]).not.toBe(bad);
    expect((await again(stored.files, { jks: 'other' }))[name] === file).toBe(name.endsWith('.p12'));
  }
});

test('a CA that is renewed with the same key still has its leaves reissued, once its root is published', async () => {
  const first = await issue(caSpec(), SELF);
  const signer = signerIn(await issue(caSpec(), SELF, first, NOW + DAY, first.key));
  const facts = { ...PLAIN, spec: specOf(), stored: await issue(specOf(), signerIn(first)), signer };
  const reissue = whyReissue(facts, NOW + DAY);
  expect(reissue).toEqual({ reason: 'Renewing', because: "the issuer's CA has changed", scheduled: true });
  const staged = { chain: await sign(facts.spec, signer, facts.stored.served!.leaf.key, NOW + DAY) };
  expect(nextStep({ ...facts, reissue, staged }, NOW + DAY)).toMatchObject({ is: 'keep' });
  const { roots } = rootsFor({ ...facts, chain: facts.stored.served!, is: 'fit' }, NOW + DAY);
  expect(roots.map(({ notBefore }) => notBefore)).toEqual([NOW - 700, NOW + DAY - 700]);
});

test('ca.crt has the root first, then earlier ones until they expire, and at most twenty of those', async () => {
  const spec = specOf({ duration: '1h' });
  let stored = await issue(spec, SELF);
  const made = [stored.served!.root.sha256];
  for (let minute = 1; minute < 25; minute++) {
    stored = await issue(spec, SELF, stored, NOW + minute * 60_000);
    made.unshift(stored.served!.root.sha256);
  }
  expect(stored.published.map(({ sha256 }) => sha256)).toEqual(made.slice(0, 21));
  const later = rootsFor({ ...PLAIN, spec, stored, chain: stored.served!, is: 'fit' }, NOW + HOUR + 22 * 60_000).roots;
  expect(later.map(({ sha256 }) => sha256)).toEqual(made.slice(0, 2));
});

test('version 1 of the stored formats is read', async () => {
  const { files, served } = await issue(specOf(), SELF);
  const state = {
    revision: 3,
    issuedFor: '0',
    next: 'ab',
    renewed: 't',
    keystores: 'c',
    files: ['key.der'],
    labels: ['l'],
    annotations: ['a'],
  };
  expect(
    readStored(
      { files, annotations: { 'cainjector/certificate-state': JSON.stringify({ version: 1, ...state }) } },
      NOW,
    ).state,
  ).toMatchObject(state);
  const pending = readStaged(
    {
      files: { 'next.crt': files['tls.crt'], 'next.key': files['tls.key'] },
      annotations: { 'cainjector/rotation-response': `{"version":1,"id":"leak","ca":"${served!.leaf.sha256}"}` },
    },
    NOW,
  );
  expect(pending).toMatchObject({ chain: { leaf: { sha256: served!.leaf.sha256 } }, requestId: 'leak' });
});

test('the longest Secret names still get pending Secrets of their own', () => {
  const names = ['a', 'b'].map((last) => pendingSecretOf({ namespace: 'n', name: `${'a.'.repeat(126)}${last}` }).name);
  expect(names.filter(isObjectName)).toHaveLength(2);
  expect(names[0]).not.toBe(names[1]);
});
