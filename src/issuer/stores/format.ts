// The stored format, which docs/formats.md describes. Every later release must read version 1 as it is here.
import { ALLOW_INJECTION, DISTRUST } from '../../base/annotations.ts';
import { formatDuration, parseDuration } from '../../base/duration.ts';
import { quote } from '../../base/text.ts';
import { type Certificate, toBundle } from '../../pki/certificate.ts';
import { type CertificateAndKey, readCertificateAndKey } from '../../pki/certificate-and-key.ts';
import { readField } from '../../pki/field.ts';
import { type Authority, type CaState, LEFT, type Replaced, type Serving } from '../dedicated-ca/state.ts';
import { certificatesIn, signerAmong } from '../lifecycle/chain.ts';
import { readDistrusted, readRequest, readResponse, ROTATION_RESPONSE, writeResponse } from './rotation-request.ts';
import { type Contents, PermanentError } from './store.ts';

export const OWNER = 'cainjector/owner';
const ROLE = 'cainjector/role';
const FORMAT = 'cainjector/format';
const NEXT_OVERLAP = 'cainjector/next-ca-overlap';
const NEXT_SEEN = 'cainjector/next-ca-published';
const REPLACED = 'cainjector/replaced-cas';
const VERSION = 1;

/** The owner of what `cainjector issue` stores. Others are `Service/NAME`, and for a copy `Secret/NS/NAME`. */
export const COMMAND = 'command';

export interface Claim {
  owner: string;
  role: 'leaf' | 'ca';
}

export function annotationsOf({ owner, role }: Claim): Contents['annotations'] {
  return { [OWNER]: owner, [ROLE]: role, [FORMAT]: String(VERSION) };
}

function describeOwner(owner: string): string {
  return owner === COMMAND ? '"cainjector issue"' : quote(owner);
}

/** Throws a PermanentError unless the contents are ours to overwrite. */
export function checkClaim(name: string, { annotations }: Contents, claim: Claim): void {
  const { [OWNER]: owner, [ROLE]: role = '', [FORMAT]: format = String(VERSION) } = annotations;
  const refuse = (fact: string): never => {
    throw new PermanentError('NotOwned', `${name} ${fact}, and is left alone. Choose another name.`);
  };
  if (format !== String(VERSION)) {
    throw new PermanentError(
      'NewerFormat',
      `${name} is in format ${quote(format)}, and this release knows only format ${VERSION}. Upgrade cainjector.`,
    );
  }
  if (owner === undefined) return refuse(`was not made by cainjector's issuer (it has no ${OWNER})`);
  if (owner !== claim.owner) refuse(`belongs to ${describeOwner(owner)}, not to ${describeOwner(claim.owner)}`);
  if (role !== claim.role) refuse(`has the role ${quote(role)}, not "${claim.role}"`);
}

export function keyPairFiles(stem: string, pair: CertificateAndKey | undefined): Contents['files'] {
  return {
    [`${stem}.crt`]: pair && Buffer.from(pair.pem),
    [`${stem}.key`]: pair && Buffer.from(pair.key),
  };
}

function writeReplaced(replaced: Replaced | undefined): string | undefined {
  const entries = [...(replaced ?? [])].map(([sha256, at]) =>
    at === LEFT ? sha256 : `${sha256} ${new Date(at).toISOString()}`,
  );
  return entries.join(',') || undefined;
}

/** A damaged entry is left out, so damage never drops a CA early. */
function readReplaced({ annotations }: Contents): Replaced {
  const replaced = new Map<string, number>();
  for (const entry of annotations[REPLACED]?.split(',') ?? []) {
    const [, sha256, time] = /^([0-9a-f]{64})(?: (\d{4}-[-\d:.T]+Z))?$/.exec(entry) ?? [];
    const at = time ? Date.parse(time) : LEFT;
    if (sha256 && !Number.isNaN(at)) replaced.set(sha256, at);
  }
  return replaced;
}

export function encodeAuthority(authority: Authority, owner: string): Contents {
  const { signer, next, trusted, response, cross = [], replaced, distrusted } = authority;
  return {
    files: {
      ...keyPairFiles('tls', signer),
      ...keyPairFiles('next', next),
      'ca.crt': Buffer.from(toBundle(trusted)),
      'cross.crt': cross.length > 0 ? Buffer.from(toBundle(cross)) : undefined,
    },
    annotations: {
      ...annotationsOf({ owner, role: 'ca' }),
      [NEXT_OVERLAP]: next?.overlap === undefined ? undefined : formatDuration(next.overlap),
      [REPLACED]: writeReplaced(replaced),
      [DISTRUST]: distrusted?.join(',') || undefined,
      [ROTATION_RESPONSE]: response && writeResponse(response),
    },
  };
}

export function encodeServing(serving: Omit<Serving, 'intact'>, owner: string): Contents {
  const { leaf, cross = [], published, seen, response, replaced, distrust } = serving;
  const chain = leaf && { ...leaf, pem: toBundle([leaf, ...cross]) };
  return {
    files: { ...keyPairFiles('tls', chain), 'ca.crt': Buffer.from(toBundle(published)) },
    annotations: {
      ...annotationsOf({ owner, role: 'leaf' }),
      [ALLOW_INJECTION]: 'true',
      [NEXT_SEEN]: seen && `${seen.sha256} ${new Date(seen.at).toISOString()}`,
      [REPLACED]: writeReplaced(replaced),
      [DISTRUST]: distrust,
      [ROTATION_RESPONSE]: response && writeResponse(response),
    },
  };
}

/** Whether writing `wanted` would change nothing. */
export function holdsAll(stored: Contents | undefined, wanted: Contents): boolean {
  return (
    !stored?.damaged &&
    Object.entries(wanted.files).every(([name, bytes]) => stored?.files[name]?.toString() === bytes?.toString()) &&
    Object.entries(wanted.annotations).every(([name, value]) => stored?.annotations[name] === value)
  );
}

const NOTHING: Contents = { files: {}, annotations: {} };

export function bundleIn({ files }: Contents): readonly Certificate[] {
  return readField(files['ca.crt'] ?? Buffer.of()).certificates;
}

export function caIn({ files }: Contents, stem: string): CertificateAndKey | undefined {
  const pair = readCertificateAndKey(files[`${stem}.crt`], files[`${stem}.key`]);
  return pair?.isCa ? pair : undefined;
}

function decodeAuthority(contents: Contents): Authority {
  const next = caIn(contents, 'next');
  return {
    signer: caIn(contents, 'tls'),
    next: next && { ...next, overlap: parseDuration(contents.annotations[NEXT_OVERLAP] ?? '') },
    trusted: bundleIn(contents),
    response: readResponse(contents.annotations),
    cross: certificatesIn(contents.files['cross.crt']),
    replaced: readReplaced(contents),
    distrusted: readDistrusted(contents.annotations),
  };
}

function decodeServing(contents: Contents, { signer, trusted }: Authority, owner: string): Serving {
  const published = bundleIn(contents);
  const stored = readCertificateAndKey(contents.files['tls.crt'], contents.files['tls.key']);
  const cas = [...(signer ? [signer] : []), ...trusted, ...published];
  const leaf = stored && { ...stored, signedBy: signerAmong(cas, stored)?.sha256 };
  const [sha256 = '', time = ''] = contents.annotations[NEXT_SEEN]?.split(' ') ?? [];
  const at = Date.parse(time);
  const seen = published.some((ca) => ca.sha256 === sha256) && !Number.isNaN(at) ? { sha256, at } : undefined;
  const serving = {
    leaf,
    cross: certificatesIn(contents.files['tls.crt']).slice(1),
    published,
    seen,
    response: readResponse(contents.annotations),
    replaced: readReplaced(contents),
    distrust: contents.annotations[DISTRUST],
  };
  return {
    ...serving,
    request: readRequest(contents.annotations),
    distrusted: readDistrusted(contents.annotations),
    intact: holdsAll(contents, encodeServing(serving, owner)),
  };
}

/** Never throws: what is damaged counts as absent. */
export function decodeState(ca: Contents | undefined, leaf: Contents | undefined, owner: string): CaState {
  const authority = decodeAuthority(ca ?? NOTHING);
  return { authority, serving: decodeServing(leaf ?? NOTHING, authority, owner) };
}
