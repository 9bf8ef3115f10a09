// Signs a Certificate by way of a CertificateRequest: for an external issuer, and for all under --auto-approve=false.
//
// Each revision has one request. The key is stored first, and the request says what it was made for, so after a crash the
// same request is found again. One that fails is kept as the record of that, and is replaced after the backoff.
import { CERTIFICATES } from '../../../api/certificate.ts';
import { bytesAt, CERTIFICATE_REQUESTS } from '../../../api/certificate-request.ts';
import { IssuanceError, type IssuanceReason } from '../../../api/problem.ts';
import { CA_SOURCES } from '../../../base/annotations.ts';
import { HOUR, MINUTE, SECOND } from '../../../base/clock.ts';
import { messageOf, printable, timestamp } from '../../../base/text.ts';
import { hasStatus } from '../../../kube/errors.ts';
import { nameOf, pathOf } from '../../../kube/resource.ts';
import { type Certificate, toBundle } from '../../../pki/certificate.ts';
import type { Watch } from '../../../runtime/watches.ts';
import { casOf, certificatesIn, endOf, isUsable } from '../../lifecycle/chain.ts';
import { lastChance } from '../../lifecycle/gate.ts';
import { publicKeyOf } from '../../lifecycle/keys.ts';
import { isSameIssuer } from '../../lifecycle/reissue.ts';
import type { HeldCa, SignerAnswer, SigningRequest } from '../../signers/signer.ts';
import { pendingSecretOf, type StoredCertificate } from '../../stores/decode-certificate.ts';
import { type Assignment, targetsFedBy } from '../certificates/context.ts';
import { tell } from '../certificates/job.ts';
import type { RequestItem, RequestOrder } from './items.ts';
import { digestOf, newRequest, requestNames } from './new-request.ts';
import { type CaSources, chainAmong, withoutKey } from './outside-roots.ts';
import type { RequestIndex } from './request-index.ts';

/** One Certificate's next revision, as this reconcile sees it. */
export interface NextRevision {
  job: Assignment;
  index: RequestIndex;
  revision: number;
  stored?: StoredCertificate;
  /** The `cmctl renew` that is being carried out. */
  renewal?: string;
  /** Of an issuer of ours. */
  ca?: HeldCa;
  sources?: CaSources;
  autoApprove: boolean;
}

/** As cert-manager's: an hour after the first failure, and twice as long after each further one. */
const [FIRST_BACKOFF, MAX_BACKOFF] = [HOUR, 32 * HOUR];
/** An issuer that gives less than this would be asked without end. */
const MIN_LIFE = MINUTE;

/** Has no value. It is notified when a request of that Certificate changes. */
export function requestsOf(uid: string | undefined): Watch<never> {
  return { id: `requests of ${uid}` };
}

function sentence(text: string): string {
  return printable(text).replace(/\.?$/, '.');
}

/** Should it have changed meanwhile, the watch brings it back. */
export async function deleteRequest({ context }: Assignment, index: RequestIndex, request: RequestItem): Promise<void> {
  const path = pathOf({ resource: CERTIFICATE_REQUESTS, ...request });
  try {
    await context.client.json({
      method: 'DELETE',
      path,
      body: { preconditions: { uid: request.uid } },
      signal: context.signal,
    });
  } catch (error) {
    if (!hasStatus(error, 404, 409)) throw error;
  }
  index.forget(request);
}

async function create(
  issuance: NextRevision,
  asked: SigningRequest,
  order: RequestOrder,
): Promise<RequestItem | undefined> {
  const { job, index, revision, stored } = issuance;
  const { context, item, secret } = job;
  const { client, signal } = context;
  // Its labels and annotations are not kept in memory.
  const certificate = await client.get({ resource: CERTIFICATES, ...item }, { signal });
  if (!certificate || certificate.metadata.uid !== item.uid || certificate.metadata.generation !== item.generation)
    return undefined;
  const isReused = stored?.key && publicKeyOf(Buffer.from(stored.key))?.equals(asked.publicKey);
  const keySecret = (isReused ? secret : pendingSecretOf(secret)).name;
  const names = requestNames(certificate, revision);
  for (const name of names) {
    try {
      const request = newRequest(certificate, { name, revision, csr: asked.csr(), keySecret, order });
      const created = await client.create(CERTIFICATE_REQUESTS, request, { signal });
      tell(job, 'Normal', 'Requested', `Created the CertificateRequest ${name}.`);
      return index.put(created);
    } catch (cause) {
      const fix = hasStatus(cause, 404) ? `. Install the CRD ${nameOf(CERTIFICATE_REQUESTS)}` : '';
      if (!hasStatus(cause, 409))
        throw new Error(`Its CertificateRequest cannot be created: ${messageOf(cause)}${fix}`, { cause });
    }
    const found = await client.get({ resource: CERTIFICATE_REQUESTS, namespace: item.namespace, name }, { signal });
    const existing = found && index.put(found);
    if (existing && existing.owner === item.uid && existing.revision === revision) return existing;
  }
  throw new Error(`The CertificateRequests ${names.join(' and ')} exist, and are not this Certificate's. Delete one`);
}

function pending({ autoApprove }: NextRevision, { name, phase, says }: RequestItem): SignerAnswer {
  const approvers = autoApprove
    ? 'If that lasts, add its issuer to --approve-signer-names, or run "cmctl approve".'
    : 'An approver such as approver-policy gives that, or "cmctl approve".';
  const message =
    phase === 'unapproved'
      ? `The CertificateRequest ${name} waits for approval. ${approvers}`
      : `The CertificateRequest ${name} waits for its issuer${says ? `: ${sentence(says)}` : ", which has not answered. If that lasts, see that the issuer's controller runs."}`;
  return { is: 'pending', message };
}

function failed(request: RequestItem, reason: IssuanceReason, cause: string): SignerAnswer {
  const [attempts, failedAt] = [request.order?.attempt ?? 1, Math.max(request.endedAt ?? 0, request.createdAt)];
  const recheckAt = failedAt + Math.min(FIRST_BACKOFF * 2 ** (attempts - 1), MAX_BACKOFF);
  const message = `${cause} A new request is made at ${timestamp(recheckAt)}, or at once after "cmctl renew" or a change of the spec.`;
  return { is: 'failed', problem: { reason, message, recheckAt, backoff: { attempts, failedAt } } };
}

/** A certificate whose root is not known cannot be trusted first. It waits while that could break what works. */
function waitForRoot({ job, stored, sources }: NextRevision, request: RequestItem): SignerAnswer | undefined {
  const { context, item } = job;
  if (sources?.pending) return { is: 'pending', message: `The sources in ${CA_SOURCES} are being read.` };
  const [served, now] = [stored?.served, context.clock.now()];
  if (!served || served.rootless || !isUsable(served, now)) return undefined;
  const until = lastChance(request.endedAt ?? request.createdAt, endOf(served));
  if (now >= until || (!sources && targetsFedBy(context, [item]).length === 0)) return undefined;
  const message =
    `The CertificateRequest ${request.name} was signed under a root that is not in ca.crt, and that its issuer has not given. ` +
    `Name a source with that root in the annotation ${CA_SOURCES}. At ${timestamp(until - (until % SECOND))} it is served regardless.`;
  return { is: 'failed', problem: { reason: 'AwaitingTrust', message, recheckAt: until } };
}

async function collect(issuance: NextRevision, asked: SigningRequest, request: RequestItem): Promise<SignerAnswer> {
  const { job, index, stored, sources } = issuance;
  const { client, clock, signal } = job.context;
  const what = `The CertificateRequest ${request.name}`;
  if (request.phase === 'denied')
    return failed(request, 'RequestDenied', `${what} was denied: ${sentence(request.says)}`);
  if (request.phase === 'failed')
    return failed(request, 'RequestFailed', `${what} has failed: ${sentence(request.says)}`);
  if (request.phase !== 'issued') return pending(issuance, request);
  const object = await client.get({ resource: CERTIFICATE_REQUESTS, ...request }, { signal });
  if (!object || object.metadata.uid !== request.uid) {
    index.forget(request);
    return { is: 'pending', message: `${what} was deleted, and is made again.` };
  }

  const refuse = (why: string): SignerAnswer =>
    failed(request, 'CannotSign', `${what} was answered, to no use. ${why}`);
  const [certificate, ...sent] = certificatesIn(bytesAt(object.status, 'certificate'));
  if (!certificate) return refuse('Its status.certificate holds no certificate that Go can read.');
  const given = certificatesIn(bytesAt(object.status, 'ca'));
  const anchors: Certificate[] = [...given, ...(sources?.certificates ?? []), ...(stored?.published ?? [])];
  const chain = chainAmong(withoutKey(certificate), sent, anchors, clock.now());
  const answer = { is: 'signed', certificate, cas: casOf(chain), rootless: chain.rootless } as const;
  const problem = asked.whyRefused?.(answer);
  if (problem) return refuse(problem.message);
  if (chain.rootless && given.length > 0) return refuse('The certificate is not under the CA in its status.ca.');
  if (certificate.sha256 === stored?.served?.leaf.sha256)
    return refuse('The certificate is the one that it was to replace.');
  if (endOf(chain) < request.createdAt + MIN_LIFE) return refuse('The certificate lasts less than a minute.');
  return (chain.rootless && waitForRoot(issuance, request)) || answer;
}

export async function signByRequest(issuance: NextRevision, asked: SigningRequest): Promise<SignerAnswer> {
  const { job, index, revision, renewal, ca } = issuance;
  const { spec, item, context } = job;
  const cas = ca && toBundle([ca.chain.leaf, ...casOf(ca.chain)]);
  const digest = digestOf([asked.publicKey, spec.profile, spec.duration, spec.csrWithoutUsages, spec.issuerRef, cas]);
  const requests = index.ownedBy(item).filter((each) => each.revision === revision);
  // Whoever may create a request can copy the digest onto one for another issuer.
  const current = requests.find(
    ({ order, issuerRef }) => order?.digest === digest && isSameIssuer(issuerRef, item.issuerRef),
  );
  let attempt = 1;
  if (current?.order) {
    const answer = await collect(issuance, asked, current);
    if (answer.is !== 'failed' || !answer.problem.backoff) return answer;
    const isAskedAgain = renewal !== undefined && renewal !== current.order.renewal;
    if (!isAskedAgain && context.clock.now() < (answer.problem.recheckAt ?? 0)) return answer;
    attempt = current.order.attempt + 1;
  }
  for (const request of requests) await deleteRequest(job, index, request);
  const { hash, subjectKeyId } = asked.profile;
  const created = await create(issuance, asked, {
    digest,
    attempt,
    renewal,
    hash,
    keyId: subjectKeyId?.toString('hex'),
  });
  // The watch brings the changed Certificate in a moment.
  if (!created) throw new IssuanceError('WriteFailed', 'The Certificate has just changed.', { expected: true });
  return pending(issuance, created);
}
