// What the webhook decides about a CertificateRequest. Pure: whether a user may approve is asked elsewhere.
import { isDeepStrictEqual } from 'node:util';
import { GROUP } from '../api/certificate.ts';
import { CERTIFICATE_REQUESTS } from '../api/certificate-request.ts';
import { readRequestSpec } from '../api/request-spec.ts';
import { parseDuration } from '../base/duration.ts';
import { at, isRecord, listAt, stringAt } from '../base/json.ts';
import { quote } from '../base/text.ts';

/** As a CertificateRequest's spec has it. What is empty is left out. */
export interface Requester {
  username?: string;
  uid?: string;
  groups?: string[];
  extra?: Record<string, string[]>;
}

/** The part of an AdmissionReview that is read. */
export interface AdmissionRequest {
  uid: string;
  /** `ignored` for another kind or operation, which a changed configuration may send. */
  operation: 'create' | 'update' | 'ignored';
  namespace: string;
  user: Requester;
  object: unknown;
  oldObject: unknown;
}

export interface AdmissionVerdict {
  refusals: string[];
  /** It approves or denies the request, so it also takes the `approve` verb. */
  decides: boolean;
}

const IDENTITY = ['username', 'uid', 'groups', 'extra'] as const;
const DECISIONS = ['Approved', 'Denied'];
const FIXED_ANNOTATION = /^(acme\.)?cert-manager\.io/;

function stringsIn(list: unknown): string[] {
  return listAt(list).filter((each) => typeof each === 'string');
}

function entriesAt(value: unknown, ...path: string[]): [string, unknown][] {
  const found = at(value, ...path);
  return isRecord(found) ? Object.entries(found) : [];
}

function requesterIn(value: unknown): Requester {
  const groups = stringsIn(at(value, 'groups'));
  const extra = entriesAt(value, 'extra').map(([key, values]) => [key, stringsIn(values)] as const);
  return {
    username: stringAt(value, 'username') || undefined,
    uid: stringAt(value, 'uid') || undefined,
    groups: groups.length > 0 ? groups : undefined,
    extra: extra.length > 0 ? Object.fromEntries(extra) : undefined,
  };
}

/** Undefined unless it is an AdmissionReview with a request. */
export function readReview(review: unknown): AdmissionRequest | undefined {
  const request = at(review, 'request');
  const uid = stringAt(request, 'uid');
  if (at(review, 'kind') !== 'AdmissionReview' || uid === undefined) return undefined;
  const isOurs =
    at(request, 'resource', 'group') === GROUP && at(request, 'resource', 'resource') === CERTIFICATE_REQUESTS.plural;
  const operation = isOurs && stringAt(request, 'operation');
  return {
    uid,
    operation: operation === 'CREATE' ? 'create' : operation === 'UPDATE' ? 'update' : 'ignored',
    namespace: stringAt(request, 'namespace') ?? '',
    user: requesterIn(at(request, 'userInfo')),
    object: at(request, 'object'),
    oldObject: at(request, 'oldObject'),
  };
}

/** The JSON patch that writes the requester into a new request, over whatever it says. */
export function requesterPatch({ operation, user, object }: AdmissionRequest): object[] {
  const spec = at(object, 'spec');
  if (operation !== 'create' || !isRecord(spec)) return [];
  return IDENTITY.flatMap((field) => {
    const path = `/spec/${field}`;
    if (user[field] !== undefined) return { op: 'add', path, value: user[field] };
    return Object.hasOwn(spec, field) ? { op: 'remove', path } : [];
  });
}

/** A Go client writes back what it has read in its own spelling: `1h` as `1h0m0s`, and nothing for what is empty. */
function meaningOf(spec: unknown): unknown {
  const duration = stringAt(spec, 'duration');
  return {
    ...requesterIn(spec),
    request: Buffer.from(stringAt(spec, 'request') ?? '', 'base64').toString('latin1'),
    issuerRef: ['name', 'kind', 'group'].map((part) => stringAt(spec, 'issuerRef', part) ?? ''),
    duration: duration && [duration.startsWith('-'), Math.round(parseDuration(duration.replace(/^-/, '')) ?? NaN)],
    isCA: at(spec, 'isCA') === true,
    usages: stringsIn(at(spec, 'usages')),
  };
}

function decisionsIn(request: unknown, type: string): unknown[][] {
  const conditions = listAt(request, 'status', 'conditions').filter((each) => at(each, 'type') === type);
  return conditions.map((condition) => [
    ...['status', 'reason', 'message'].map((field) => stringAt(condition, field) ?? ''),
    // Go writes whole seconds, in UTC.
    Math.floor(Date.parse(stringAt(condition, 'lastTransitionTime') ?? '') / 1000),
  ]);
}

function judgeCreate({ user, object }: AdmissionRequest): string[] {
  const spec = at(object, 'spec');
  const { problem } = readRequestSpec(spec);
  const written = requesterIn(spec);
  const sorted = (field: keyof Requester, from: Requester): unknown =>
    field === 'groups' ? from.groups?.toSorted() : from[field];
  const forged = IDENTITY.filter((field) => !isDeepStrictEqual(sorted(field, written), sorted(field, user)));
  return [
    ...(problem ? [problem.message] : []),
    ...forged.map((field) => `spec.${field} is not that of the requester. See that the mutating webhook is installed.`),
  ];
}

function judgeUpdate({ object, oldObject }: AdmissionRequest): AdmissionVerdict {
  const refusals: string[] = [];
  if (!isDeepStrictEqual(meaningOf(at(object, 'spec')), meaningOf(at(oldObject, 'spec'))))
    refusals.push('The spec of a CertificateRequest cannot be changed. Create another.');
  const [now, before] = [object, oldObject].map((each) => new Map(entriesAt(each, 'metadata', 'annotations')));
  const changed = [...(now?.keys() ?? []), ...(before?.keys() ?? [])].find(
    (key) => FIXED_ANNOTATION.test(key) && now?.get(key) !== before?.get(key),
  );
  if (changed) refusals.push(`The annotation ${quote(changed)} cannot be changed. Create another CertificateRequest.`);

  let decides = false;
  for (const type of DECISIONS) {
    const [is, was] = [decisionsIn(object, type), decisionsIn(oldObject, type)];
    if (was.length > 0 && !isDeepStrictEqual(is, was))
      refusals.push(`The ${type} condition is final. Leave it as it is.`);
    else if (is.length > 1 || is.some(([status]) => status !== 'True'))
      refusals.push(`The ${type} condition must be there once, with the status True, or not at all.`);
    decides ||= is.length > 0 && was.length === 0;
  }
  if (DECISIONS.every((type) => decisionsIn(object, type).length > 0))
    refusals.push('A CertificateRequest cannot be both approved and denied.');
  return { refusals, decides };
}

/** The API server drops the status of a new object before it asks. */
export function judge(request: AdmissionRequest): AdmissionVerdict {
  if (request.operation === 'update') return judgeUpdate(request);
  return { refusals: request.operation === 'create' ? judgeCreate(request) : [], decides: false };
}
