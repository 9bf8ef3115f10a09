// What a restart goes by: a Pod, a Secret, and the need of some Pods for what that Secret now holds. Pure.
import { createHash } from 'node:crypto';
import { CERTIFICATE_NAME, DISTRUST, RESTART } from '../base/annotations.ts';
import { DAY, MINUTE } from '../base/clock.ts';
import { at, listAt, stringAt } from '../base/json.ts';
import { type Labels, toLabels } from '../kube/labels.ts';
import { parseDistrust } from '../injector/distrust.ts';
import type { NamespacedName } from '../kube/names.ts';
import type { KubeObject } from '../kube/resource.ts';
import type { Certificate } from '../pki/certificate.ts';
import { readCertificateAndKey } from '../pki/certificate-and-key.ts';
import type { Validity } from '../pki/sign.ts';
import { readSourceData } from '../pki/source-data.ts';
import { type Chain, verify } from '../pki/verify/verify.ts';
import { consumersIn } from '../workloads/consumers.ts';
import { isEnding, ownerOfPod, type PodOwner } from '../workloads/pod.ts';

export interface RunningPod extends NamespacedName, PodOwner {
  uid?: string;
  labels: Labels;
  /** By its own `cainjector/restart`, which is how a bare Pod or a Job says so. */
  optsOut: boolean;
  addresses: string[];
  createdAt: number;
  /** When the first of its running containers started. Absent while none runs. */
  runningSince?: number;
  /** The names of the Secrets that it takes. */
  secrets: string[];
}

/** Undefined for a Pod that has ended or is ending. */
export function toRunningPod(object: KubeObject): RunningPod | undefined {
  if (isEnding(object)) return undefined;
  const { namespace = '', name, uid, labels, creationTimestamp = '' } = object.metadata;
  const starts = ['containerStatuses', 'initContainerStatuses']
    .flatMap((key) => listAt(object, 'status', key))
    .map((status) => Date.parse(stringAt(status, 'state', 'running', 'startedAt') ?? ''))
    .filter((time) => time > 0);
  return {
    ...ownerOfPod(object),
    namespace,
    name,
    uid,
    labels: toLabels(labels),
    optsOut: (object.metadata.annotations?.[RESTART]?.trim() ?? 'true') !== 'true',
    addresses: listAt(object, 'status', 'podIPs').flatMap((each) => stringAt(each, 'ip') ?? []),
    createdAt: Date.parse(creationTimestamp),
    runningSince: starts.length > 0 ? Math.min(...starts) : undefined,
    secrets: consumersIn(object).map(({ secret }) => secret.name),
  };
}

/** A Secret, less its key. */
export interface TlsSecret {
  name: string;
  /** The Certificate that it is annotated for. */
  certificate?: string;
  chain?: Chain;
  /** From `ca.crt`. */
  roots: readonly Certificate[];
  /** The SHA-256s in its `cainjector/distrust`. */
  distrusted: string[];
  /** Why no Pod should load it. It completes a sentence about the Secret. */
  fault?: string;
  createdAt: number;
  /** By the API server's record, its certificates have not changed after this second. Absent if there is no record. */
  writtenAt?: number;
}

function faultOf(chain: Chain | undefined, hasKey: boolean, now: number): string | undefined {
  if (!chain) return 'holds no certificate';
  if (!hasKey) return 'holds no private key for its certificate';
  const dated = verify(chain, '', undefined, now).errors.find(({ code }) => code === 'ServingExpired');
  return dated && `holds a certificate that ${dated.text.replace(/\.$/, '')}`;
}

export function toTlsSecret({ metadata, data }: KubeObject, now: number): TlsSecret {
  const file = (key: string): Buffer => Buffer.from(stringAt(data, key) ?? '', 'base64');
  // kube-webhook-certgen has names of its own.
  const [certificateKey, keyKey] = stringAt(data, 'tls.crt') ? ['tls.crt', 'tls.key'] : ['cert', 'key'];
  const [leaf, ...others] = readSourceData(file(certificateKey)).certificates;
  const chain: Chain | undefined = leaf && [leaf, ...others];
  const times = (metadata.managedFields ?? [])
    .filter(({ fieldsV1 }) => [certificateKey, 'ca.crt'].some((key) => at(fieldsV1, 'f:data', `f:${key}`)))
    .map(({ time = '' }) => Date.parse(time));
  return {
    name: metadata.name,
    certificate: metadata.annotations?.[CERTIFICATE_NAME],
    chain,
    roots: readSourceData(file('ca.crt')).certificates,
    distrusted: parseDistrust(metadata.annotations?.[DISTRUST])?.fingerprints ?? [],
    fault: faultOf(chain, readCertificateAndKey(file(certificateKey), file(keyKey)) !== undefined, now),
    createdAt: Date.parse(metadata.creationTimestamp ?? ''),
    writtenAt: Math.max(0, ...times) || undefined,
  };
}

/** One Pod's need of a restart, to get what one Secret holds now. */
export interface Need {
  /** `StaleServer`: a handshake showed it. `SecretChanged`: the Pod's age does. */
  cause: 'StaleServer' | 'SecretChanged';
  pod: RunningPod;
  secret: TlsSecret;
  /** Stands for what it is to get. No workload is restarted twice for one revision. */
  revision: string;
  /** Until then the Pod may load it by itself, or the Secret may change again. */
  dueAt: number;
  /** From then on its calls fail, or are about to. */
  urgentAt: number;
}

export function revisionOf(certificates: readonly Certificate[]): string {
  const all = certificates.map(({ sha256 }) => sha256).join();
  return createHash('sha256').update(all).digest('hex').slice(0, 16);
}

const MIN_NOTICE = 10 * MINUTE;

/** When calls with this certificate are about to fail: in its last tenth, which counts as ten minutes to a day. */
export function aboutToExpireAt({ notBefore, notAfter }: Validity): number {
  return notAfter - Math.max(MIN_NOTICE, Math.min(DAY, (notAfter - notBefore) / 10));
}
