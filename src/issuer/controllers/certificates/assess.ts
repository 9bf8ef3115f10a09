// Reads a Certificate's Secret and its issuer, and judges what is there. It writes nothing.
import { CERTIFICATE_NAME } from '../../../base/annotations.ts';
import { stringAt } from '../../../base/json.ts';
import { excludedBy } from '../../../injector/sources/scope.ts';
import { keyOf, type NamespacedName } from '../../../kube/names.ts';
import type { KubeObject } from '../../../kube/resource.ts';
import type { SecretSnapshot } from '../../stores/secret-store.ts';
import { casOf, type IssuedChain, endOf } from '../../lifecycle/chain.ts';
import { judgeClaim, type KeyOrigin } from '../../lifecycle/claim.ts';
import type { IssuerContext } from './context.ts';
import { caExpiry, nextRenewal } from '../../lifecycle/expiry.ts';
import { BUNDLES, claimsDependency } from './inventory.ts';
import type { Memory } from './memory.ts';
import type { PlanInput } from '../../lifecycle/plan.ts';
import { IssuanceError, type IssuanceProblem, type IssuanceWarning } from '../../../api/problem.ts';
import { type ReissueFacts, type Reissue, renewalTime, whyReissue } from '../../lifecycle/reissue.ts';
import { type CertificateItem, describe } from './items.ts';
import { privilegesOf, wasGranted, whyNotPermitted } from '../../lifecycle/shared-ca.ts';
import { issuerOf, signerFor } from '../../signers/ca.ts';
import type { CertificateSpec } from '../../../api/certificate-spec.ts';
import { renewRequestedAt } from '../../../api/status.ts';
import { readStored, type SecretState, type StoredCertificate } from '../../stores/decode-certificate.ts';

/** What a reconcile has found so far. It is filled in as it goes, so that a failure keeps the dates. */
export interface Findings {
  served?: IssuedChain;
  /** Absent if the Secret holds what the spec asks for. */
  reissue?: Reissue;
  /** The Secret has been found right, apart from a renewal. Absent until it has been judged. */
  ready?: boolean;
  problem?: IssuanceProblem;
  warnings?: IssuanceWarning[];
  renewal?: number;
  state?: SecretState;
  /** What holds up the next step, in the normal course of things. */
  waitingFor?: 'key' | 'trust' | 'turn';
  /** When time alone will change something. */
  recheckAt?: number;
  /** In a dry run, the write that was left out. */
  would?: string;
}

/** One reconcile of one Certificate whose spec is valid. */
export interface Job {
  context: IssuerContext;
  item: CertificateItem;
  object: KubeObject;
  spec: CertificateSpec;
  secret: NamespacedName;
  memory: Memory;
  findings: Findings;
}

export function fits(reissue: Reissue | undefined): boolean {
  return reissue === undefined || reissue.reason === 'Renewing';
}

function claim(
  { context, item, spec, secret }: Job,
  type: string | undefined,
  stored: StoredCertificate | undefined,
  isFit: boolean,
): KeyOrigin {
  const { inventory, metricsSecret, scope } = context;
  const holder = stored?.annotations[CERTIFICATE_NAME];
  context.depend(claimsDependency(secret));
  return judgeClaim({
    certificate: item,
    isCa: spec.profile.isCa,
    secret,
    type,
    stored,
    fits: isFit,
    claimants: inventory.certificates.naming(secret),
    issuers: inventory.issuers.naming(secret),
    holderUnseen: Boolean(holder && excludedBy(scope, { ...secret, name: holder })),
    isMetricsCa: metricsSecret !== undefined && keyOf(metricsSecret) === keyOf(secret),
  });
}

function datesOf(
  { spec, stored, signer }: ReissueFacts,
  now: number,
): Pick<Findings, 'renewal' | 'warnings' | 'recheckAt'> {
  const served = stored?.served;
  if (!stored || !served) return { renewal: undefined, warnings: [], recheckAt: undefined };
  const renewedBy = signer?.is === 'ca' ? signer.renewedBy : [];
  const unrenewed =
    signer?.is === 'ca' && served.root.sha256 === signer.ca.root.sha256 ? casOf(served).slice(renewedBy.length) : [];
  const { warning, recheckAt = 0 } = caExpiry(unrenewed, served.leaf.notAfter, now);
  const times = [
    renewalTime(spec, served.leaf),
    endOf(served),
    recheckAt,
    ...stored.published.map(({ notAfter }) => notAfter),
  ];
  return {
    renewal: nextRenewal(spec, served, renewedBy),
    warnings: warning ? [warning] : [],
    recheckAt: Math.min(...times.filter((time) => time > now)),
  };
}

/** Throws `NotPermitted` for what a shared CA must not sign. What it has signed before only gets a warning. */
async function checkPermitted(
  { context, item, memory, findings }: Job,
  { spec, stored, signer }: PlanInput,
): Promise<void> {
  const { namespace } = item;
  const issuer = issuerOf(context, item);
  if (signer.is !== 'ca' || issuer?.kind !== 'ClusterIssuer') return;
  const exempt = [context.clusterResourceNamespace, ...(issuer.trustedNamespaces?.split(/[\s,]+/) ?? [])];
  const privileges = privilegesOf(spec.profile, namespace);
  const [first] = privileges;
  if (first === undefined) return;
  if (wasGranted(privileges, namespace, stored?.served, signer.roots)) memory.granted = item.generation;
  if (exempt.includes(namespace) || exempt.includes('*')) return;
  context.depend(BUNDLES);
  const truster = await context.trustedCas.trusterOf([signer.ca.leaf, ...casOf(signer.ca)], context.signal);
  if (!truster) return;
  const why = whyNotPermitted(first, namespace, describe(issuer), truster);
  if (memory.granted !== item.generation) throw new IssuanceError('NotPermitted', why);
  findings.warnings?.push({
    reason: 'NotPermitted',
    message: `It is renewed only because it was issued before. ${why}`,
  });
}

/** Notes what the Secret holds, and throws if the Certificate may not have it, or its issuer will not sign. */
export async function assess(job: Job, snapshot: SecretSnapshot): Promise<PlanInput> {
  const { context, item, object, spec, findings } = job;
  const signer = await signerFor(context, item).catch((error: unknown) => error as Error);
  const usable = signer instanceof Error ? undefined : signer;
  const now = context.clock.now();
  const stored =
    snapshot.contents && readStored(snapshot.contents, now, usable?.is === 'ca' ? usable.ca.root : undefined);
  const renewRequested = renewRequestedAt(object) ?? stored?.state?.renewing;
  const facts: ReissueFacts = { spec, stored, signer: usable, renewRequested };
  const reissue = whyReissue(facts, now);
  // Without its issuer nothing is written, and whether the Secret fits is not known.
  const keyOrigin = claim(job, stringAt(snapshot.object, 'type'), stored, fits(reissue) || !usable);
  const isAnnotated = stored?.annotations[CERTIFICATE_NAME] === item.name;
  Object.assign(findings, {
    served: stored?.served,
    reissue,
    // What is served goes on working while the issuer, the password or the API server is out of order.
    ready: fits(reissue) && isAnnotated,
    problem: undefined,
    waitingFor: undefined,
    state: isAnnotated ? stored.state : undefined,
    ...datesOf(facts, now),
  } satisfies Findings);
  if (signer instanceof Error) throw signer;
  const input = { ...facts, signer, reissue, keyOrigin };
  await checkPermitted(job, input);
  return input;
}
