// What a rotation keeps of a Secret. It has no key, and is small enough to keep for thousands.
import { SECOND } from '../base/clock.ts';
import { at, parseJson } from '../base/json.ts';
import type { IssuedSecret } from '../injector/target-index.ts';
import { STATE } from '../issuer/stores/decode-certificate.ts';
import { bundleIn } from '../issuer/stores/format.ts';
import { contentsOf } from '../issuer/stores/secret-store.ts';
import type { Contents } from '../issuer/stores/store.ts';
import { keyOf, type NamespacedName } from '../kube/names.ts';
import type { KubeObject } from '../kube/resource.ts';
import type { Certificate } from '../pki/certificate.ts';
import { readField } from '../pki/field.ts';

export interface SecretFacts {
  /** From `tls.crt`. */
  chain: readonly Certificate[];
  /** From `ca.crt`. */
  published: readonly Certificate[];
  /** Those that a rotation reads. Absent when the Secret does not exist, or may not be read. */
  annotations?: Contents['annotations'];
  /** By the API server's record, `tls.crt` has not changed since. */
  writtenAt?: number;
  /** When it was made, if it still has its first certificate. */
  firstIssuedAt?: number;
  /** The caller may not read it. */
  isDenied?: boolean;
}

/** One Secret of a rotation. */
export interface Issued extends SecretFacts {
  secret: IssuedSecret;
  /** `Secret NS/NAME`. */
  what: string;
  /** The `what` of each CA above it. */
  above: readonly string[];
  /** Why its Certificate will not be issued until someone edits it. */
  broken?: string;
}

export const NO_SECRET: SecretFacts = { chain: [], published: [] };
const KEPT = /^(cainjector\/(distrust|rotation-re)|cert-manager\.io\/(certificate|issuer)-name$)/;

export function secretNameOf({ namespace, secret }: IssuedSecret): NamespacedName {
  return { namespace, name: secret };
}

export function describeSecret(secret: IssuedSecret): string {
  return `Secret ${keyOf(secretNameOf(secret))}`;
}

export function factsOf(object: KubeObject | undefined): SecretFacts {
  if (!object) return NO_SECRET;
  const { managedFields = [], creationTimestamp = '' } = object.metadata;
  const contents = contentsOf(object);
  // A field manager's time is that of its last change, cut to a whole second.
  const times = managedFields
    .filter(({ fieldsV1 }) => at(fieldsV1, 'f:data', 'f:tls.crt'))
    .map(({ time = '' }) => Date.parse(time) + SECOND);
  const isFirst = at(parseJson(contents.annotations[STATE] ?? ''), 'revision') === 1;
  return {
    chain: readField(contents.files['tls.crt'] ?? Buffer.of()).certificates,
    published: bundleIn(contents),
    annotations: Object.fromEntries(Object.entries(contents.annotations).filter(([name]) => KEPT.test(name))),
    writtenAt: Math.max(0, ...times) || undefined,
    firstIssuedAt: isFirst ? Date.parse(creationTimestamp) : undefined,
  };
}

export function issuedIn(secret: IssuedSecret, facts: SecretFacts, above: readonly string[] = []): Issued {
  return { ...facts, secret, what: describeSecret(secret), above };
}
