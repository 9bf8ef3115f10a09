// Opens the signer of an Issuer or a ClusterIssuer, and reports on it.
import { attempt, type Checked } from '../../../api/problem.ts';
import { conditionOf } from '../../../api/status.ts';
import { MINUTE, SECOND } from '../../../base/clock.ts';
import { quote } from '../../../base/text.ts';
import { keyOf } from '../../../kube/names.ts';
import type { KubeObject } from '../../../kube/resource.ts';
import { shared } from '../../../runtime/watches.ts';
import { certificatesAbove } from '../../lifecycle/ca-graph.ts';
import { casOf, endOf } from '../../lifecycle/chain.ts';
import { hasKey, holderOf, oldestOf } from '../../lifecycle/claim.ts';
import { DISTRUSTING, remembering } from '../../lifecycle/distrust.ts';
import { caExpiry } from '../../lifecycle/expiry.ts';
import { leftOutWarning } from '../../signers/ca-secret.ts';
import type { HeldCa, Lineage, Signer, SignerAccess } from '../../signers/signer.ts';
import type { Contents } from '../../stores/store.ts';
import { type IssuerContext, isIssuedHere, readSecret, targetsFedBy } from './context.ts';
import { type CertificateItem, describe, type IssuerItem, type Item, overlapSetOn } from './items.ts';
import { type Reconciled, soonest, type Summary } from './job.ts';
import { MAX_EXPECTED_WAIT } from './status.ts';

/** The objects of one manifest arrive within this time of each other. */
const ARRIVAL = 3 * SECOND;
/** How long a new issuer has no status while its CA is on the way, which spares most of them a write. */
const MAX_SILENCE = MINUTE;
const CHECKING = { status: false, reason: 'Pending', message: 'Its server has not answered yet.' };

/** For an object that is missing, and that `item` names. */
function whileArriving({ clock }: IssuerContext, item: Pick<Item, 'createdAt'>): SignerAccess['whileArriving'] {
  const recheckAt = item.createdAt + ARRIVAL;
  return clock.now() < recheckAt ? { expected: true, recheckAt } : {};
}

async function readLineage(context: IssuerContext, start: IssuerItem): Promise<Lineage> {
  const { inventory, get } = context;
  let top: Contents | undefined;
  const above = await certificatesAbove<CertificateItem, IssuerItem>(start, {
    issuerOf: (certificate) => inventory.issuerOf(certificate, get),
    // A Certificate that only names a Secret with someone else's key in it does not issue that Secret.
    async certificateOf({ secret }) {
      if (!secret) return undefined;
      top = (await readSecret(context, secret)).contents;
      const claimants = inventory.certificates.naming(keyOf(secret));
      const certificate = holderOf(claimants, top) ?? (hasKey(top) ? undefined : oldestOf(claimants));
      return certificate && isIssuedHere(context, certificate) ? certificate : undefined;
    },
  });
  const renewedBy = above.map(({ renewalPolicy }) => renewalPolicy);
  const overlap = above.map(overlapSetOn).find((each) => each !== undefined);
  return { issuedBy: above[0], renewedBy, overlap, rootAnnotations: top?.annotations ?? {} };
}

/** An Issuer reads only in its own namespace, and a ClusterIssuer only in `--cluster-resource-namespace`. */
async function openSigner(context: IssuerContext, issuer: IssuerItem): Promise<Checked<Signer>> {
  const { value: open, problem } = issuer.spec;
  if (!open) return { problem };
  const namespace = issuer.namespace || context.clusterResourceNamespace;
  return attempt(async () =>
    open({
      now: context.clock.now(),
      clock: context.clock,
      client: context.client,
      issuer: { namespace: issuer.namespace, name: issuer.name },
      namespace,
      isClusterIssuer: issuer.kind === 'ClusterIssuer',
      distrusted: issuer.distrusted,
      whileArriving: whileArriving(context, issuer),
      readSecret: async (name) => (await readSecret(context, { namespace, name })).contents,
      readLineage: () => readLineage(context, issuer),
      share: (id, make) => shared(context.get, id, make),
    }),
  );
}

/** The signer of a Certificate's or a request's `issuerRef`, or the issuer's problem as it is worded for that object. */
export async function signerFor(
  context: IssuerContext,
  certificate: Pick<CertificateItem, 'namespace' | 'issuerRef' | 'createdAt'>,
): Promise<Checked<Signer>> {
  const { kind, name } = certificate.issuerRef;
  const issuer = context.inventory.issuerOf(certificate, context.get);
  if (!issuer) {
    const unlisted = kind === 'ClusterIssuer' && context.inventory.whyNoClusterIssuers();
    const what = kind === 'ClusterIssuer' ? `ClusterIssuer ${quote(name)}` : `Issuer ${quote(name)} in this namespace`;
    const message = unlisted
      ? `${what} is not known: ${unlisted}`
      : `There is no ${what}. Create it, or correct spec.issuerRef.`;
    return { problem: { reason: 'IssuerNotFound', message, ...whileArriving(context, certificate) } };
  }
  const { value, problem } = await openSigner(context, issuer);
  if (value) return { value };
  if (problem.fault) return { problem };
  const reason = problem.reason === 'Unsupported' ? problem.reason : 'IssuerNotReady';
  return { problem: { ...problem, reason, message: `${describe(issuer)} is not ready. ${problem.message}` } };
}

/** An object for whose sake this issuer must not sign privileged names for this namespace, if there is one. */
export async function trusterOf(
  context: IssuerContext,
  issuer: IssuerItem,
  ca: HeldCa,
  namespace: string,
): Promise<string | undefined> {
  const exempt = [context.clusterResourceNamespace, ...(issuer.trustedNamespaces?.split(/[\s,]+/) ?? [])];
  if (issuer.kind !== 'ClusterIssuer' || exempt.includes(namespace) || exempt.includes('*')) return undefined;
  // A new CA is in no bundle for a moment. The roots before it, and the targets that it is on its way to, count too.
  const cas = [ca.chain.leaf, ...casOf(ca.chain), ...(ca.issuedBy ? ca.roots : [])];
  return (
    (await context.trustedCas.trusterOf(cas, context)) ??
    targetsFedBy(context, context.inventory.certificatesUnder(issuer)).find(({ forPods }) => !forPods)?.name
  );
}

function readySummary(ca: HeldCa | undefined, now: number): Summary {
  if (!ca) return { ready: { status: true, reason: 'IsReady', message: '' }, warnings: [] };
  const { chain, renewedBy, leftOut } = ca;
  const { warning, recheckAt } = caExpiry([chain.leaf, ...casOf(chain)], renewedBy, 0, now);
  return {
    ready: { status: true, reason: 'KeyPairVerified', message: 'Signing CA verified' },
    warnings: [warning, leftOutWarning(chain, leftOut)].filter((each) => each !== undefined),
    recheckAt: soonest(endOf(chain), recheckAt),
  };
}

export async function reconcileIssuer(
  context: IssuerContext,
  item: IssuerItem,
  object: KubeObject,
): Promise<Reconciled> {
  const overLimit = context.inventory.overLimit(item, context.get);
  const { value: signer, problem: ofSpec } = overLimit ? { problem: overLimit } : await openSigner(context, item);
  const { warnings } = item.spec;
  const now = context.clock.now();
  // A dry run logs in nowhere.
  const readiness =
    signer?.readiness && !context.dryRun ? signer.readiness() : { value: undefined, problem: undefined };
  if (!readiness) return { summary: { ready: CHECKING, waitingFor: 'signer', isBrief: true, warnings } };
  const problem = ofSpec ?? readiness.problem;
  if (!problem) {
    const summary = readySummary(signer?.ca, now);
    summary.ready = { ...summary.ready, ...readiness.value };
    return {
      summary: { ...summary, warnings: [...warnings, ...summary.warnings] },
      status: {
        conditions: { Ready: summary.ready, [DISTRUSTING]: remembering(object, signer?.ca?.distrusted ?? []) },
      },
    };
  }
  // Argo CD reads Ready=Unknown as Progressing.
  const awaitedUntil = item.createdAt + MAX_EXPECTED_WAIT;
  const isAwaited = problem.mayArrive && now < awaitedUntil && conditionOf(object, 'Ready')?.status === undefined;
  const ready = { status: isAwaited ? undefined : false, reason: problem.reason, message: problem.message };
  const recheckAt = soonest(problem.recheckAt, isAwaited ? awaitedUntil : undefined);
  const summary = { ready, problem, warnings, recheckAt };
  const silentUntil = item.createdAt + MAX_SILENCE;
  if (!object.status && problem.expected && now < silentUntil)
    return { summary: { ...summary, recheckAt: soonest(problem.recheckAt, silentUntil) } };
  // A Secret that could not be read says nothing new of the CA in it.
  return { summary, status: problem.fault && object.status ? undefined : { conditions: { Ready: ready } } };
}
