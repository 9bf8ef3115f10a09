import { expect, test } from 'vitest';
import { makeLeaf } from '../../../harness/certificates.ts';
import { DAY } from '../../../src/base/clock.ts';
import { MAX_DISTRUSTED } from '../../../src/injector/distrust.ts';
import {
  readRequest,
  ROTATION_REQUEST,
  ROTATION_RESPONSE,
  writeRequest,
  writeResponse,
} from '../../../src/issuer/stores/rotation-request.ts';
import { parseCertificate } from '../../../src/pki/certificate.ts';
import { nextDistrust, nextRequest } from '../../../src/rotation/request.ts';
import { type Generation, generation, NEW, observed, OLD, secret, target, THIRD } from './fixtures.ts';

const NOW = Date.now();
const options = { force: false, now: NOW, newId: 'second' };
const first = { id: 'first', requestedAt: NOW - 1000, old: [OLD.sha256] };
const asked = (request = first) => ({ [ROTATION_REQUEST]: writeRequest(request) });
const answered = ({ sha256: ca }: Generation, id = 'first') => ({ [ROTATION_RESPONSE]: writeResponse({ id, ca }) });
const written = ({ write }: { write?: string }) => readRequest({ [ROTATION_REQUEST]: write });

test('with no request it makes one, which lists the CAs to replace', () => {
  const decision = nextRequest(observed([secret('tls', OLD, [OLD])]), {}, options);
  expect(decision.isNew).toBe(true);
  expect(written(decision)).toEqual({ id: 'second', requestedAt: NOW, old: [OLD.sha256] });
});

test('it joins a stored request, and takes no answer to another for its own', () => {
  const root = secret('tls', OLD, [OLD, NEW], { ...asked(), ...answered(NEW, 'earlier') });
  expect(nextRequest(observed([root]), {}, options)).toEqual({ request: first, isNew: false });
});

test('a request of more than a day ago is replaced, unless this command has been following it', () => {
  const observation = observed([secret('tls', OLD, [OLD, NEW], { ...asked(), ...answered(NEW) })]);
  const later = { ...options, now: NOW + DAY };
  expect(written(nextRequest(observation, {}, later))).toMatchObject({ id: 'second', old: [OLD.sha256, NEW.sha256] });
  expect(nextRequest(observation, { request: first }, later)).toMatchObject({ isNew: false, ca: NEW.ca });
});

test('it vouches for each Secret whose targets hold the new CA, and takes that back if they lose it', () => {
  const secrets = (request = first): Parameters<typeof observed>[0] => [
    secret('root', OLD, [OLD, NEW], { ...asked(request), ...answered(NEW) }),
    secret('leaf', OLD, [OLD, NEW]),
  ];
  const proven = nextRequest(observed(secrets(), [target('root', [OLD]), target('leaf', [OLD, NEW])]), {}, options);
  expect(written(proven)).toMatchObject({ proven: NEW.sha256, provenFor: ['shop/leaf'] });
  const lost = observed(secrets(written(proven) as never), [target('root', [OLD]), target('leaf', [OLD])]);
  expect(written(nextRequest(lost, proven, options))).toEqual(first);
});

test('it vouches for as many Secrets as fit in an annotation, and for the rest as those are signed', () => {
  const names = Array.from({ length: 5000 }, (_, index) => `${'n'.repeat(60)}-${index}`);
  const [signed, sizes] = [new Set<string>(), [] as number[]];
  let request = first;
  while (signed.size < names.length) {
    const root = secret('root', NEW, [OLD, NEW], { ...asked(request), ...answered(NEW) });
    const leaves = names.map((name) => secret(name, signed.has(`shop/${name}`) ? NEW : OLD, [OLD, NEW]));
    const decision = nextRequest(observed([root, ...leaves]), { request }, options);
    sizes.push(decision.write!.length);
    request = decision.request as never;
    for (const key of decision.request.provenFor!) signed.add(key);
  }
  expect(Math.max(...sizes)).toBeLessThan(34_000);
  expect(sizes.length).toBeLessThan(15);
});

test("another CA is not old for being in a leaf's ca.crt or target, even with the same name", async () => {
  const [own, predecessor, current, left] = await Promise.all([1, 2, 3, 4].map(() => generation('ca')));
  const secrets: Parameters<typeof observed>[0] = [
    secret('root', own, [own]),
    secret('leaf', own, [own, current, THIRD]),
  ];
  const targets = [target('leaf', [own, predecessor, current, left, THIRD]), target('elsewhere', [left])];
  expect(written(nextRequest(observed(secrets, targets), {}, options))?.old).toEqual([own.sha256, predecessor.sha256]);
});

test("a Certificate that now signs itself does not count its earlier issuer's root", async () => {
  const own = parseCertificate((await makeLeaf()).der)!;
  const root = { ...secret('tls', OLD, []), chain: [own], published: [own, OLD.ca] };
  expect(written(nextRequest(observed([root]), {}, options))?.old).toEqual([own.sha256]);
});

test('force is added to a stored request, and a command without it leaves it there', () => {
  const forced = nextRequest(observed([secret('tls', OLD, [OLD], asked())]), {}, { ...options, force: true });
  expect(written(forced)).toEqual({ ...first, force: true });
  const root = secret('tls', OLD, [OLD], { [ROTATION_REQUEST]: forced.write });
  expect(nextRequest(observed([root]), {}, options)).toMatchObject({ request: { force: true }, write: undefined });
});

test('a request that was removed is put back only until the new CA signs', () => {
  const decide = (signs: Generation) =>
    nextRequest(observed([secret('tls', signs, [OLD, NEW], answered(NEW))]), { request: first }, options);
  expect(written(decide(OLD))?.id).toBe('first');
  expect(decide(NEW)).toMatchObject({ isNew: false, ca: NEW.ca, write: undefined });
});

test('when the issuer answers again with another CA, its first answer joins the old ones', () => {
  const answer = (by: Generation) => observed([secret('tls', OLD, [OLD, by], { ...asked(), ...answered(by) })]);
  const decision = nextRequest(answer(THIRD), nextRequest(answer(NEW), {}, options), options);
  expect(decision.ca).toBe(THIRD.ca);
  expect(written(decision)).toMatchObject({ id: 'first', old: [OLD.sha256, NEW.sha256] });
});

test.each([
  ['has left ca.crt', OLD, [OLD]],
  ['was passed by a later one', THIRD, [NEW, THIRD]],
])('it starts again when the CA that was made for it %s', (_, signs, publishes) => {
  const root = secret('tls', signs, publishes, { ...asked(), ...answered(NEW) });
  const decision = nextRequest(observed([root]), { request: first }, options);
  expect(decision.ca).toBeUndefined();
  expect(written(decision)?.id).toBe('second');
});

test('the old CAs are added to what a Secret distrusts, once, and those still held come first', () => {
  const distrusting = (text: string) => secret('tls', NEW, [NEW], { 'cainjector/distrust': text });
  const both = `${OLD.sha256},${THIRD.sha256}`;
  expect(nextDistrust(distrusting(THIRD.sha256), [], [OLD.sha256])).toBe(both);
  expect(nextDistrust(distrusting(both), [], [OLD.sha256])).toBeUndefined();
  const many = Array.from({ length: MAX_DISTRUSTED }, (_, index) => String(index).padStart(64, '0'));
  expect(nextDistrust(secret('tls', NEW, [NEW]), [OLD.ca], [...many, OLD.sha256])?.split(',')).toEqual([
    OLD.sha256,
    ...many.slice(0, -1),
  ]);
});
