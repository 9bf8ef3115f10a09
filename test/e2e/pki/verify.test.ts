// `verify` beside the API server, which calls a real webhook with each chain. CHAIN_SEED and CHAIN_RUNS widen the search.
import tls from 'node:tls';
import fc from 'fast-check';
import { beforeAll, expect, test } from 'vitest';
import {
  admissionCall,
  eventually,
  type KubeObject,
  uniqueName,
  useCluster,
  validatingWebhook,
  type WebhookServer,
} from '../../../harness/vitest.ts';
import { readField } from '../../../src/pki/field.ts';
import { type Chain, verify } from '../../../src/pki/verify/verify.ts';
import { type Hosts, makeChain, type Recipe, TWISTS } from './chains.ts';

const SEED = Number(process.env.CHAIN_SEED ?? 1);
const RUNS = Number(process.env.CHAIN_RUNS ?? 300);
const BATCH = 40;

// Else OpenSSL would not serve a weak key or signature.
tls.DEFAULT_CIPHERS += ':@SECLEVEL=0';
const cluster = useCluster();
let server: WebhookServer;
let hosts: Hosts;
let minor: number;

beforeAll(async () => {
  server = await cluster.startWebhook();
  hosts = { name: server.hosts[0], address: server.address };
  minor = await cluster.api.minorVersion();
});

/** `accepted`, or the API server's error. */
function call(name: string): Promise<string> {
  const refusal = (error: Error) => error.message.includes('failed calling webhook') && error.message;
  return eventually(() => admissionCall(cluster.api, { metadata: { name } }).then(() => 'accepted', refusal));
}

/** Both verdicts on each chain. One configuration holds the webhooks of a whole batch. */
async function compare(recipes: Recipe[]) {
  const results = [];
  for (let start = 0; start < recipes.length; start += BATCH) {
    const batch = recipes
      .slice(start, start + BATCH)
      .map((recipe) => ({ recipe, name: uniqueName(), ...makeChain(recipe, hosts) }));
    const webhooks = batch.map(({ recipe, name, bundle }): KubeObject => {
      const clientConfig =
        recipe.dial === 'name' ? server.clientConfig : { url: `https://${hosts.address}:${server.port}/` };
      const [webhook] = validatingWebhook({ name, clientConfig, caBundle: bundle, intercept: true }).webhooks;
      return { ...webhook, name: `${name}.example.com`, timeoutSeconds: 30 };
    });
    const configuration = await cluster.api.create({ ...validatingWebhook(), webhooks });
    for (const { recipe, name, cert, key, bundle } of batch) {
      const [chain, anchors] = [cert, bundle].map((pem) => readField(Buffer.from(pem)).certificates);
      expect(chain.length + anchors.length, JSON.stringify(recipe)).toBe((cert + bundle).split('BEGIN').length - 1);
      const { errors, unjudged } = verify(
        chain as Chain,
        hosts[recipe.dial],
        { anchors, what: 'the caBundle' },
        Date.now(),
        minor,
      );
      server.setCertificate({ cert, key });
      results.push({
        recipe: JSON.stringify(recipe),
        ours: errors.map(({ code }) => code).join(' ') || (unjudged ? 'unjudged' : 'verified'),
        message: errors.map(({ text, fix }) => `${text} ${fix}`).join(' ') || unjudged,
        theirs: await call(name),
      });
    }
    await cluster.api.delete(configuration);
  }
  return results;
}

/** Newer OpenSSL cannot serve a date with no seconds. In the bundle it is still tried. */
function canBeServed(recipe: Recipe): boolean {
  if (!recipe.twists.some(([twist]) => twist === 'a date with no seconds')) return true;
  try {
    return Boolean(tls.createSecureContext(makeChain(recipe, hosts)));
  } catch {
    return false;
  }
}

async function expectAgreement(recipes: Recipe[]) {
  const results = await compare(recipes.filter(canBeServed));
  const accepted = results.filter(({ theirs }) => theirs === 'accepted');
  const refused = results.filter(({ theirs }) => theirs !== 'accepted');
  const unjudged = results.filter(({ ours }) => ours === 'unjudged');
  console.info(
    `Kubernetes 1.${minor}: ${accepted.length} accepted, ${refused.length} refused; ${unjudged.length} unjudged`,
  );
  expect
    .soft(
      refused.filter(({ ours }) => ours === 'verified'),
      'verified, and refused',
    )
    .toEqual([]);
  expect
    .soft(
      accepted.filter(({ ours }) => ours !== 'verified' && ours !== 'unjudged'),
      'an error, and accepted',
    )
    .toEqual([]);
  // Agreement would be worth little if nearly all went one way, or were not judged. Older servers leave more open.
  expect(Math.min(accepted.length, refused.length)).toBeGreaterThan(results.length / 5);
  expect(unjudged.length).toBeLessThan(results.length / (minor >= 33 ? 20 : 10));
}

const [LEAF, INTERMEDIATE, ROOT] = [0, 1, 2];

test.for<[string, number, string, string | undefined]>([
  ['key: explicit P-256', ROOT, 'UnusableCertificate', 'explicit parameters'],
  ['key: secp256k1', ROOT, 'UnusableCertificate', 'a secp256k1 key'],
  ['key: brainpool', ROOT, 'UnusableCertificate', 'a brainpool key'],
  ['key: RSA-PSS', ROOT, 'UnusableCertificate', 'an RSA-PSS key'],
  ['key: Ed448', ROOT, 'UnusableCertificate', 'an Ed448 key'],
  ['key: Ed448', LEAF, 'UnusableCertificate', 'an Ed448 key'],
  ['key: P-224', LEAF, 'UnusableCertificate', 'a P-224 key'],
  ['key: P-224', ROOT, 'verified', undefined],
  ['a duplicate extension', ROOT, 'UnusableCertificate', 'the extension 1.2.3.5 twice'],
  ['PSS with the longest salt', LEAF, 'UnusableCertificate', 'rsa_pss_saltlen:digest'],
  ['PSS with sha256', LEAF, 'verified', undefined],
  ['hash: sha1', LEAF, 'UnusableCertificate', 'signed with SHA-1'],
  ['hash: sha1', ROOT, 'verified', undefined],
  ['hash: sha224', INTERMEDIATE, 'UnusableCertificate', '"CN=certificate 1", which is signed with SHA-224'],
  ['version 1', INTERMEDIATE, 'UnknownAuthority', 'is a version 1 certificate'],
  ['version 1', ROOT, 'verified', undefined],
  ['a critical dirName constraint', ROOT, 'UnknownAuthority', 'dirName'],
  ['permits another network', ROOT, 'UnknownAuthority', 'may not sign for "127.'],
  ['an issuer in another string type', LEAF, 'UnusableCertificate', 'another string type'],
  ['sent with a secp256k1 bystander', LEAF, 'UnusableCertificate', 'comes with "CN=bystander"'],
  ['104 namesakes in the bundle', ROOT, 'verified', undefined],
  ['a namesake in place of the bundle', ROOT, 'UnknownAuthority', 'the caBundle has another CA of that name'],
])('%s, at position %i: %s', async ([twist, position, verdict, text]) => {
  const [{ ours, theirs, message }] = await compare([{ dial: 'name', depth: 1, twists: [[twist, position]] }]);
  expect({ ours, message }).toEqual({ ours: verdict, message: text && expect.stringContaining(text) });
  expect(theirs === 'accepted', theirs).toBe(verdict === 'verified');
});

test('with no key identifiers, Go tries 100 CAs of one name and no more', async () => {
  const recipes = [99, 100].map((amount): Recipe => ({
    dial: 'name',
    depth: 0,
    twists: [
      ['no key identifiers', 0],
      [`${amount} namesakes in the bundle`, 1],
    ],
  }));
  expect(await compare(recipes)).toMatchObject([
    { ours: 'verified', theirs: 'accepted' },
    {
      ours: 'UnknownAuthority',
      message: expect.stringContaining('the 100 that Go tries'),
      theirs: expect.stringContaining('x509'),
    },
  ]);
});

test('what newer API servers refuse is an error only on those', async () => {
  const twists = ['a negative serial', 'a critical subject key identifier'];
  const results = await compare(twists.map((twist) => ({ dial: 'name', depth: 0, twists: [[twist, 1]] })));
  const refused = (text: string) => ({
    ours: 'UnusableCertificate',
    message: expect.stringContaining(text),
    theirs: expect.stringContaining('failed'),
  });
  expect(results).toMatchObject(
    minor >= 32
      ? [refused('negative serial'), refused('subjectKeyIdentifier critical')]
      : [{ ours: 'verified', theirs: 'accepted' }, { ours: 'unjudged' }],
  );
});

test('a required policy is not judged', async () => {
  const [{ ours, message }] = await compare([
    { dial: 'name', depth: 1, twists: [['a required policy', INTERMEDIATE]] },
  ]);
  expect({ ours, message }).toEqual({ ours: 'unjudged', message: expect.stringContaining('policy constraints') });
});

test('agrees on each twist of the leaf, the intermediate and the root', async () => {
  await expectAgreement(
    Object.keys(TWISTS).flatMap((twist) =>
      [LEAF, INTERMEDIATE, ROOT].map((position): Recipe => ({ dial: 'name', depth: 1, twists: [[twist, position]] })),
    ),
  );
});

test('agrees on random chains', { timeout: 180_000 + RUNS * 1000 }, async () => {
  const among = (pattern: RegExp) => fc.constantFrom(...Object.keys(TWISTS).filter((name) => pattern.test(name)));
  const recipe = fc.integer({ min: 0, max: 2 }).chain((depth) => {
    const [anywhere, aCa] = [0, 1].map((min) => fc.integer({ min, max: depth + 1 }));
    const some = (pattern: RegExp, maxLength: number) =>
      fc.array(fc.tuple(among(pattern), anywhere), { minLength: 1, maxLength });
    // Some rules show only where two twists meet, which chance alone would seldom bring about.
    const twists = fc.oneof(
      some(/./, 4),
      some(/^(key:|hash|PSS)/, 3),
      some(/bundle|sent|subject|key identifier|path length|version 1/, 4),
      fc.tuple(
        fc.tuple(among(/^(permits|excludes)/), aCa),
        fc.tuple(among(/^(also an? |also another|a wildcard$|only the|the address in)/), fc.constantFrom(0, 0, 1)),
      ),
    );
    return fc.record({ dial: fc.constantFrom('name', 'name', 'address'), depth: fc.constant(depth), twists });
  });
  await expectAgreement(fc.sample(recipe, { seed: SEED, numRuns: RUNS, unbiased: true }) as Recipe[]);
});
