// Reads all that a Certificate's next step depends on, and judges it. It writes nothing.
import { isExternal } from '../../../api/certificate.ts';
import { unsupported } from '../../../api/fields.ts';
import {
  attempt,
  type Checked,
  IssuanceError,
  type IssuanceProblem,
  type IssuanceWarning,
} from '../../../api/problem.ts';
import { renewRequestedAt } from '../../../api/status.ts';
import { CERTIFICATE_NAME } from '../../../base/annotations.ts';
import { stringAt } from '../../../base/json.ts';
import { excludedBy } from '../../../injector/sources/scope.ts';
import { keyOf } from '../../../kube/names.ts';
import { casOf, endOf, type IssuedChain } from '../../lifecycle/chain.ts';
import { judgeClaim, type KeyOrigin } from '../../lifecycle/claim.ts';
import { rememberedBy } from '../../lifecycle/distrust.ts';
import { caExpiry, nextRenewal } from '../../lifecycle/expiry.ts';
import type { PlanInput } from '../../lifecycle/plan.ts';
import {
  isFromOutside,
  isRight,
  outsideRenewalTime,
  type ReissueFacts,
  renewalStart,
  whyReissue,
} from '../../lifecycle/reissue.ts';
import { leftToExpire, windowWarning } from '../../lifecycle/renewal-limits.ts';
import { privilegesOf, wasGranted, whyNotPermitted } from '../../lifecycle/shared-ca.ts';
import { isBeyondGo, whyCommonNameBarred, whyUnverifiable } from '../../lifecycle/verify.ts';
import type { Signer } from '../../signers/signer.ts';
import { readStored, type StoredCertificate } from '../../stores/decode-certificate.ts';
import type { Passwords } from '../../stores/keystores.ts';
import { readDistrusted } from '../../stores/rotation-request.ts';
import type { SecretSnapshot } from '../../stores/secret-store.ts';
import { readSecret } from './context.ts';
import { signerFor, trusterOf } from './issuers.ts';
import { describe, overlapSetOn } from './items.ts';
import type { Job, Seen } from './job.ts';
import { readPasswords } from './passwords.ts';
import { readStage, type Stage } from './side-secrets.ts';

/** All that a step needs. */
export interface Situation extends PlanInput {
  snapshot: SecretSnapshot;
  passwords: Passwords;
  stage: Stage;
}

/** We know nothing of an external issuer, and reach it only through a request. */
const EXTERNAL: Signer = { sign: () => unsupported('An external issuer') };

function goWarning(served: IssuedChain): IssuanceWarning | undefined {
  const why = isBeyondGo(casOf(served)) && whyUnverifiable(served.leaf, casOf(served));
  return why
    ? { reason: 'RefusedByGo', message: `Go's clients, the API server among them, refuse the certificate: it ${why}` }
    : undefined;
}

function openSslWarning({ spec }: ReissueFacts, served: IssuedChain): IssuanceWarning | undefined {
  const why = whyCommonNameBarred(spec.profile, casOf(served));
  return why
    ? { reason: 'RefusedByOpenSSL', message: `OpenSSL and Java refuse the certificate: it ${why}` }
    : undefined;
}

function datesOf(facts: ReissueFacts, now: number): Pick<Seen, 'renewal' | 'warnings' | 'recheckAt'> {
  const { spec, stored, signer } = facts;
  const served = stored?.served;
  if (!stored || !served) return { warnings: [] };
  const { renewedBy = [], chain } = signer?.ca ?? {};
  const cas = served.root.sha256 === chain?.root.sha256 ? casOf(served) : [];
  const { warning, recheckAt = 0 } = caExpiry(cas, renewedBy, served.leaf.notAfter, now);
  const times = [
    renewalStart(facts, served),
    endOf(served),
    recheckAt,
    ...[...stored.published, ...stored.cross].map(({ notAfter }) => notAfter),
    ...Object.values(stored.state?.until ?? {}),
  ];
  const renewal = isFromOutside(facts) ? outsideRenewalTime(facts, served) : nextRenewal(spec, served, renewedBy);
  return {
    renewal: renewal === Infinity ? undefined : renewal,
    warnings: [warning, goWarning(served), openSslWarning(facts, served), windowWarning(facts)].filter(
      (each) => each !== undefined,
    ),
    recheckAt: Math.min(...times.filter((time) => time > now)),
  };
}

/** Its issuer remembers what is distrusted of its CA's roots, which spares each leaf a write of its status. */
function toRemember(distrusted: readonly string[], { ca }: Signer): string[] {
  return distrusted.filter(
    (each) => !ca?.distrusted.includes(each) && !ca?.roots.some(({ sha256 }) => sha256 === each),
  );
}

function claim(
  { context, item, spec, secret }: Job,
  type: string | undefined,
  stored: StoredCertificate | undefined,
  fits: boolean,
): KeyOrigin {
  const { inventory, metricsSecret, scope } = context;
  const holder = stored?.annotations[CERTIFICATE_NAME];
  return judgeClaim({
    name: item.name,
    isCa: spec.profile.isCa,
    secret,
    type,
    stored,
    fits,
    claimants: inventory.certificates.naming(keyOf(secret)),
    issuer: inventory.issuers.naming(keyOf(secret)).map(describe)[0],
    holderUnseen: Boolean(holder && excludedBy(scope, { ...secret, name: holder })),
    isMetricsCa: metricsSecret !== undefined && keyOf(metricsSecret) === keyOf(secret),
  });
}

/** Throws `NotPermitted` for what a shared CA must not sign. What it has signed before only gets a warning. */
async function checkPermitted(
  { context, item, spec, memory }: Job,
  { ca }: Signer,
  served?: IssuedChain,
): Promise<IssuanceWarning[]> {
  const { namespace, generation } = item;
  const issuer = context.inventory.issuerOf(item, context.get);
  if (!ca || issuer?.kind !== 'ClusterIssuer') return [];
  const privileges = privilegesOf(spec.profile, namespace);
  const [first] = privileges;
  if (first === undefined) return [];
  if (wasGranted(privileges, namespace, served, ca.roots)) memory.granted = generation;
  const truster = await trusterOf(context, issuer, ca, namespace);
  if (!truster) return [];
  const why = whyNotPermitted(first, namespace, describe(issuer), truster);
  if (memory.granted !== generation) throw new IssuanceError('NotPermitted', why);
  return [{ reason: 'NotPermitted', message: `It is renewed only because it was issued before. ${why}` }];
}

/**
 * Throws if the Secret cannot be read, or is not this Certificate's. After that it always says what was `seen`, since
 * what is served goes on working while the issuer, the password or the API server is out of order.
 */
export async function observe(job: Job): Promise<{ seen: Seen } & Checked<Situation>> {
  const { context, item, object, spec, secret } = job;
  const snapshot = await readSecret(context, secret, true);
  const issuer: Checked<Signer> = isExternal(item.issuerRef) ? { value: EXTERNAL } : await signerFor(context, item);
  const now = context.clock.now();
  const read = snapshot.contents && readStored(snapshot.contents, now, issuer.value?.ca?.chain.root);
  const routed = issuer.value && context.requests?.route(job, issuer.value, read);
  const { signer, stored } = routed ?? { signer: issuer.value, stored: read };
  const annotated = readDistrusted(stored?.annotations);
  const facts = {
    spec,
    stored,
    signer,
    renewRequested: renewRequestedAt(object, stored?.state) ?? stored?.state?.renewing ?? routed?.renewal,
    overlap: overlapSetOn(item) ?? signer?.ca?.overlap ?? context.overlap,
    distrusted: [...annotated, ...rememberedBy(object), ...(signer?.ca?.distrusted ?? [])],
  };
  const reissue = whyReissue(facts, now);
  // Without its issuer nothing is written, and whether the Secret fits is not known.
  const keyOrigin = claim(job, stringAt(snapshot.object, 'type'), stored, isRight(reissue) || !signer);
  const isAnnotated = stored?.annotations[CERTIFICATE_NAME] === item.name;
  const state = isAnnotated ? stored.state : undefined;
  const seen = {
    served: stored?.served,
    reissue,
    ready: isRight(reissue) && isAnnotated,
    state,
    countsFailures: context.requests !== undefined,
    distrusted: isAnnotated && signer ? toRemember(annotated, signer) : [],
    ...datesOf(facts, now),
  };
  if (!signer) return { seen, problem: issuer.problem as IssuanceProblem };
  const expired = isAnnotated && leftToExpire(facts, now);
  if (expired) return { seen, problem: expired };

  const rest = await attempt(async () => ({
    warnings: await checkPermitted(job, signer, stored?.served),
    passwords: await readPasswords(job),
    stage: await readStage(job, { stored, signer, reissue }),
  }));
  if (rest.problem) return { seen, problem: rest.problem };
  const { warnings, passwords, stage } = rest.value;
  return {
    seen: { ...seen, warnings: [...seen.warnings, ...warnings, ...(routed?.warnings ?? [])] },
    value: { ...facts, signer, reissue, keyOrigin, snapshot, passwords, stage, staged: stage.staged },
  };
}
