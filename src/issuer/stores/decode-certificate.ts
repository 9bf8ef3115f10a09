// Reads a Certificate's Secret, and names the two that may stand beside it. docs/formats.md describes the formats,
// and every later release must read version 1 as it is here.
import { createHash, hash } from 'node:crypto';
import type { IssuerRef } from '../../api/certificate.ts';
import { IssuanceError } from '../../api/problem.ts';
import { at, isRecord, listAt, parseJson, stringAt } from '../../base/json.ts';
import { timestamp } from '../../base/text.ts';
import type { NamespacedName } from '../../kube/names.ts';
import { type Certificate, distinct, toBundle, without } from '../../pki/certificate.ts';
import { type CertificateAndKey, readCertificateAndKey } from '../../pki/certificate-and-key.ts';
import {
  casOf,
  certificatesIn,
  choosePath,
  isReadable,
  type IssuedChain,
  MAX_PEM_BYTES,
  pathsFrom,
} from '../lifecycle/chain.ts';
import { keySpecOf } from '../lifecycle/keys.ts';
import { memoize } from '../lifecycle/memoize.ts';
import { annotationsOf } from './format.ts';
import { readResponse, ROTATION_RESPONSE, writeResponse } from './rotation-request.ts';
import type { Contents } from './store.ts';

export const STATE = 'cainjector/certificate-state';
export const COMMON_NAME = 'cert-manager.io/common-name';
export const PART_OF_CERT_MANAGER = 'controller.cert-manager.io/fao';
/** Where a CA keeps the cross-certificates that its leaves send. In its own `tls.crt`, cert-manager would refuse them. */
export const CROSS_FILE = 'cainjector-cross.crt';
/** How the `issuedFor` of an outside CA's certificate starts. */
export const ASKED = 'asked-';
const ISSUED_FOR = 'cainjector/issued-for';
const ISSUER = 'cert-manager.io/issuer-';
const VERSION = 1;
const MAX_NAME = 253;

export type Times = Record<string, number>;

/** What the Secret's data does not show. It is written together with the data, so a crash cannot part the two. */
export interface SecretState {
  /** The Certificate that it was written for. A user who hands the Secret over changes only its other annotation. */
  certificate?: string;
  revision?: number;
  /** A digest of the spec's fields that are compared exactly only once they change. For an outside CA, of all of them. */
  issuedFor?: string;
  /** When an outside CA's certificate was put here. */
  received?: number;
  /** The SHA-256 of a root that is in `ca.crt`, and does not sign yet. */
  next?: string;
  /** By SHA-256: when each root that may yet sign came into `ca.crt`, and when each that no longer does will leave. */
  added?: Times;
  until?: Times;
  /** Of a CA: the last few roots that have left `ca.crt`, so that they leave those under it at once. */
  left?: string[];
  /** The cross-certificates at the end of `tls.crt`. */
  cross?: string[];
  /** The time of the last `cmctl renew` that was carried out. */
  renewed?: string;
  /** The time of one that waits for `next` to be trusted. */
  renewing?: string;
  /** A takeover is under way, and `tls.key` is still the one from before it. */
  foreignKey?: true;
  /** A digest of the keystores and of what they were made from. */
  keystores?: string;
  /** The keys that the spec asked for. They are removed when it no longer does. */
  files?: string[];
  labels?: string[];
  annotations?: string[];
}

export interface StoredCertificate extends Contents {
  /** Absent if we have never written the Secret. */
  state?: SecretState;
  /** Absent if the Secret does not say who issued it. */
  issuerRef?: IssuerRef;
  /** The certificate that Pods serve, if the key is its own. */
  served?: IssuedChain;
  /** `served` is under certgen's keys, `cert` and `key`. */
  misplaced: boolean;
  /** `tls.key`, if it is a private key. */
  key?: string;
  /** What `ca.crt` holds. */
  published: readonly Certificate[];
  /** That, and at a takeover what certgen's `ca` holds. */
  trusted: readonly Certificate[];
  /** What `tls.crt` holds, without the cross-certificates that we added; and those. */
  sent: readonly Certificate[];
  cross: readonly Certificate[];
}

/** A certificate that has been signed, and is not served yet. */
export interface Staged {
  chain: IssuedChain;
  /** The rotation request that it was made for, the issuer that signed it, and `SecretState.issuedFor`. */
  requestId?: string;
  issuerRef?: IssuerRef;
  issuedFor?: string;
}

export function isAskedFor(digest: string | undefined): boolean {
  return digest?.startsWith(ASKED) ?? false;
}

function readTimes(value: unknown): Times {
  const times = Object.entries(isRecord(value) ? value : {}).map(
    ([key, time]) => [key, Date.parse(String(time))] as const,
  );
  return Object.fromEntries(times.filter(([, time]) => time > 0));
}

function writeTimes(times: Times = {}): Record<string, string> | undefined {
  const entries = Object.entries(times).map(([key, time]) => [key, timestamp(time)] as const);
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

export function readState(text: string | undefined): SecretState | undefined {
  const value = parseJson(text ?? '');
  const [version, revision] = [at(value, 'version'), at(value, 'revision')];
  if (typeof version === 'number' && version > VERSION) {
    const message = `The Secret's ${STATE} is of version ${version}, and this release knows ${VERSION}. Upgrade cainjector.`;
    throw new IssuanceError('SecretConflict', message);
  }
  if (version !== VERSION) return undefined;
  const strings = (name: string): string[] => listAt(value, name).filter((item) => typeof item === 'string');
  return {
    certificate: stringAt(value, 'certificate'),
    revision: Number.isSafeInteger(revision) ? Number(revision) : undefined,
    issuedFor: stringAt(value, 'issuedFor'),
    received: Date.parse(stringAt(value, 'received') ?? '') || undefined,
    next: stringAt(value, 'next'),
    added: readTimes(at(value, 'added')),
    until: readTimes(at(value, 'until')),
    left: strings('left'),
    cross: strings('cross'),
    renewed: stringAt(value, 'renewed'),
    renewing: stringAt(value, 'renewing'),
    foreignKey: at(value, 'foreignKey') === true || undefined,
    keystores: stringAt(value, 'keystores'),
    files: strings('files'),
    labels: strings('labels'),
    annotations: strings('annotations'),
  };
}

export function writeState(state: SecretState): string {
  const received = state.received && timestamp(state.received - (state.received % 1000));
  const all = { ...state, received, added: writeTimes(state.added), until: writeTimes(state.until) };
  const present = Object.entries(all).filter(([, value]) => !Array.isArray(value) || value.length > 0);
  return JSON.stringify({ version: VERSION, ...Object.fromEntries(present) });
}

function issuerIn(annotations: Contents['annotations']): IssuerRef | undefined {
  const [name, kind = '', group = ''] = ['name', 'kind', 'group'].map((part) => annotations[ISSUER + part]);
  return name === undefined ? undefined : { name, kind, group };
}

export function issuerAnnotations(issuerRef: IssuerRef): Contents['annotations'] {
  return Object.fromEntries(Object.entries(issuerRef).map(([part, value]) => [ISSUER + part, String(value)]));
}

const pairIn = memoize(readCertificateAndKey, (...files) => files.map((file) => hash('sha256', file ?? '')).join());

/** The first certificate of a file, if Go can use it and the key is its own. */
export function readPair(certificates: Buffer | undefined, key: Buffer | undefined): CertificateAndKey | undefined {
  const pair = key && keySpecOf(key) && pairIn(certificates?.subarray(0, MAX_PEM_BYTES), key);
  return pair && isReadable(pair) ? pair : undefined;
}

/** What is damaged counts as absent. `issuerRoot` completes the chain if `ca.crt` has lost it. */
export function readStored(contents: Contents, now: number, issuerRoot?: Certificate): StoredCertificate {
  const { files, annotations } = contents;
  const state = readState(annotations[STATE]);
  const misplaced = files['tls.crt'] === undefined && files['tls.key'] === undefined;
  const [certificates, key] = misplaced ? [files.cert, files.key] : [files['tls.crt'], files['tls.key']];
  const published = certificatesIn(files['ca.crt']);
  const trusted = distinct([...published, ...(state ? [] : certificatesIn(files.ca))]);
  const leaf = readPair(certificates, key);
  const all = certificatesIn(certificates);
  const cross = all.filter(({ sha256 }) => state?.cross?.includes(sha256));
  const sent = without(all, cross);
  // The first of `ca.crt` is the chain's own root, where a cross-certificate that is not known as one leads past it.
  const candidates = [...published.slice(0, 1), ...sent.slice(1), ...trusted, ...(issuerRoot ? [issuerRoot] : [])];
  return {
    ...contents,
    state,
    issuerRef: issuerIn(annotations),
    served: leaf && choosePath(pathsFrom(leaf, candidates), now),
    misplaced,
    key: !misplaced && key && keySpecOf(key) ? key.toString() : undefined,
    published,
    trusted,
    sent,
    cross,
  };
}

function secretBeside({ namespace, name }: NamespacedName, suffix: string): NamespacedName {
  const room = MAX_NAME - suffix.length;
  const digest = createHash('sha256').update(name).digest('hex').slice(0, 16);
  const stem = name.length > room ? name.slice(0, room - digest.length) + digest : name;
  return { namespace, name: stem + suffix };
}

export function pendingSecretOf(secret: NamespacedName): NamespacedName {
  return secretBeside(secret, '-cainjector-next');
}

export function previousSecretOf(secret: NamespacedName): NamespacedName {
  return secretBeside(secret, '-cainjector-previous');
}

/** The `cainjector/owner` of those two. It names the Secret, which outlives any one Certificate. */
export function ownerOf({ namespace, name }: NamespacedName): string {
  return `Secret/${namespace}/${name}`;
}

export function readStaged({ files, annotations }: Contents, now: number): Staged | undefined {
  const leaf = readPair(files['next.crt'], files['next.key']);
  const chain = leaf && choosePath(pathsFrom(leaf, certificatesIn(files['next.crt']).slice(1)), now);
  const requestId = readResponse(annotations)?.id;
  return chain && { chain, requestId, issuerRef: issuerIn(annotations), issuedFor: annotations[ISSUED_FOR] };
}

/** A self-signed certificate of ours shows by itself who issued it, and has all that was asked for. A CA may grant less. */
export function encodeStaged({ chain, requestId: id, issuerRef, issuedFor }: Staged, owner: string): Contents {
  const cas = casOf(chain);
  return {
    files: { 'next.crt': Buffer.from(toBundle([chain.leaf, ...cas])), 'next.key': Buffer.from(chain.leaf.key) },
    annotations: {
      ...annotationsOf({ owner, role: 'ca' }),
      ...(issuerRef &&
        (cas.length > 0 || isAskedFor(issuedFor)) && { ...issuerAnnotations(issuerRef), [ISSUED_FOR]: issuedFor }),
      [ROTATION_RESPONSE]: id && writeResponse({ id, ca: chain.root.sha256 }),
    },
  };
}
