// The stored format, which docs/issuer.md describes. Every later release must read version 1 as it is here.
import { ALLOW_INJECTION } from '../../base/annotations.ts';
import { formatDuration, parseDuration } from '../../base/duration.ts';
import { quote } from '../../base/text.ts';
import { type Certificate, toBundle } from '../../pki/certificate.ts';
import { type CertificateAndKey, readCertificateAndKey } from '../../pki/certificate-and-key.ts';
import { readField } from '../../pki/field.ts';
import type { Authority, CaState, Serving } from '../dedicated-ca/state.ts';
import { signerAmong } from '../lifecycle/chain.ts';
import { readDistrusted, readRequest, readResponse, ROTATION_RESPONSE, writeResponse } from './rotation-request.ts';
import { type Contents, PermanentError } from './store.ts';

export const OWNER = 'cainjector/owner';
const ROLE = 'cainjector/role';
const FORMAT = 'cainjector/format';
const NEXT_OVERLAP = 'cainjector/next-ca-overlap';
const NEXT_SEEN = 'cainjector/next-ca-published';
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

export function encodeAuthority({ signer, next, trusted, response }: Authority, owner: string): Contents {
  return {
    files: {
      ...keyPairFiles('tls', signer),
      ...keyPairFiles('next', next),
      'ca.crt': Buffer.from(toBundle(trusted)),
    },
    annotations: {
      ...annotationsOf({ owner, role: 'ca' }),
      [NEXT_OVERLAP]: next?.overlap === undefined ? undefined : formatDuration(next.overlap),
      [ROTATION_RESPONSE]: response && writeResponse(response),
    },
  };
}

export function encodeServing({ leaf, published, seen, response }: Omit<Serving, 'intact'>, owner: string): Contents {
  return {
    files: { ...keyPairFiles('tls', leaf), 'ca.crt': Buffer.from(toBundle(published)) },
    annotations: {
      ...annotationsOf({ owner, role: 'leaf' }),
      [ALLOW_INJECTION]: 'true',
      [NEXT_SEEN]: seen && `${seen.sha256} ${new Date(seen.at).toISOString()}`,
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
  const serving = { leaf, published, seen, response: readResponse(contents.annotations) };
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
