// How `cainjector rotate` asks for a new CA, and how the issuer answers. Both are annotations on the Secret that holds
// `tls.crt` and `ca.crt`. docs/formats.md describes the format; every later release must read version 1.
import { DISTRUST } from '../../base/annotations.ts';
import { at, listAt, parseJson, stringAt } from '../../base/json.ts';
import { parseDistrust } from '../../injector/distrust.ts';

/** Written and removed by the command alone. An issuer keeps it when it writes the Secret. */
export const ROTATION_REQUEST = 'cainjector/rotation-request';
/** Written by the issuer alone. */
export const ROTATION_RESPONSE = 'cainjector/rotation-response';

const VERSION = 1;
const ID = /^[-\w]{1,64}$/;
const SHA256 = /^[0-9a-f]{64}$/;

export interface RotationRequest {
  /** One id gets one new key, however often it is read, and however many commands wait for it. */
  id: string;
  requestedAt: number;
  /** The SHA-256 of each CA that was trusted before. Only the command reads this, to know what to distrust. */
  old: readonly string[];
  /** The command has listed all targets, and seen this CA in each. An issuer that cannot see them all relies on that. */
  proven?: string;
  /** The Secrets, as `NS/NAME`, whose targets that was. Under a CA Certificate, each Secret has its own. */
  provenFor?: readonly string[];
  /** The new CA signs without proof. */
  force?: boolean;
}

export interface RotationResponse {
  /** The request's. */
  id: string;
  /** The SHA-256 of the CA that was made for it. */
  ca: string;
}

type Annotations = Readonly<Record<string, string | undefined>> | undefined;

function isSha256(value: unknown): value is string {
  return typeof value === 'string' && SHA256.test(value);
}

function parseVersioned(text = ''): { id: string; value: unknown } | undefined {
  const value = parseJson(text);
  const id = stringAt(value, 'id') ?? '';
  return at(value, 'version') === VERSION && ID.test(id) ? { id, value } : undefined;
}

/** Undefined if there is none, or if it is damaged or of another version. */
export function readRequest(annotations: Annotations): RotationRequest | undefined {
  const { id, value } = parseVersioned(annotations?.[ROTATION_REQUEST]) ?? {};
  if (!id) return undefined;
  const proven = at(value, 'proven');
  return {
    id,
    requestedAt: Date.parse(stringAt(value, 'requestedAt') ?? '') || 0,
    old: listAt(value, 'old').filter(isSha256),
    proven: isSha256(proven) ? proven : undefined,
    provenFor: isSha256(proven) ? listAt(value, 'provenFor').filter((key) => typeof key === 'string') : undefined,
    force: at(value, 'force') === true || undefined,
  };
}

/** Whether the annotation is a request from a later release, which must not be overwritten. */
export function hasNewerRequest(annotations: Annotations): boolean {
  return Number(at(parseJson(annotations?.[ROTATION_REQUEST] ?? ''), 'version')) > VERSION;
}

export function writeRequest({ id, requestedAt, old, proven, provenFor, force }: RotationRequest): string {
  return JSON.stringify({ version: VERSION, id, requestedAt: new Date(requestedAt), old, proven, provenFor, force });
}

export function readResponse(annotations: Annotations): RotationResponse | undefined {
  const { id, value } = parseVersioned(annotations?.[ROTATION_RESPONSE]) ?? {};
  const ca = at(value, 'ca');
  return id && isSha256(ca) ? { id, ca } : undefined;
}

export function writeResponse({ id, ca }: RotationResponse): string {
  return JSON.stringify({ version: VERSION, id, ca });
}

/** The CAs that are to leave `ca.crt` and every bundle. */
export function readDistrusted(annotations: Annotations): string[] {
  return parseDistrust(annotations?.[DISTRUST])?.fingerprints ?? [];
}

/** Whether the issuer must make a CA with a new key now, discarding one that is already pending. */
export function needsNewCa(request: RotationRequest | undefined, response: RotationResponse | undefined): boolean {
  return request !== undefined && request.id !== response?.id;
}

/** The request, if this CA was made for it. It is what `trustGate` takes. */
export function requestFor(
  ca: string,
  request: RotationRequest | undefined,
  response: RotationResponse | undefined,
): RotationRequest | undefined {
  return response?.ca === ca && response.id === request?.id ? request : undefined;
}
