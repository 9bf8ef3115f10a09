// One Bundle's reconcile: read its sources, record what it holds, and hand that to its copies.
import { type BundleSpec, CLUSTER_TRUST_BUNDLE, readSourcesAlone } from '../api/bundle.ts';
import type { Condition } from '../api/status.ts';
import type { Clock } from '../base/clock.ts';
import { messageOf } from '../base/text.ts';
import type { Settings } from '../injector/settings.ts';
import { CLUSTER_TRUST_BUNDLE_API, NOT_SERVED } from '../injector/sources/cluster-trust-bundle.ts';
import type { Client } from '../kube/client/client.ts';
import { hasStatus, retryAfterOf } from '../kube/errors.ts';
import { CONFIG_MAPS, SECRETS } from '../kube/resource.ts';
import type { Get } from '../runtime/watches.ts';
import type { Outcome } from '../runtime/workqueue.ts';
import { assessBundle } from './assess.ts';
import type { BundleState } from './bundle-state.ts';
import { type BundleContent, MAX_COPY_BYTES } from './content.ts';
import { recordName, watchRecord } from './record.ts';
import { sourcesOf } from './sources.ts';
import { conditionFor, notSynced } from './status.ts';

export interface BundleTurn {
  client: Client;
  clock: Clock;
  settings: Settings;
  trustNamespace: string;
  secretTargets: boolean;
  get: Get;
  /** Undefined on a standby and in a dry run, which go on as if the record had been written. */
  term: AbortSignal | undefined;
}

export type Decision =
  /** A watch has not answered yet, or is about to bring the new record. */
  | { is: 'waiting' }
  /** Without `content`, the copies stay as they are. */
  | { is: 'decided'; content?: BundleContent; problem?: Condition; outcome?: Outcome };

const WAITING = { is: 'waiting' } as const;

function tooLarge({ bytes }: BundleContent, { jks, pkcs12 }: BundleSpec): Condition {
  const fix = jks || pkcs12 ? 'Drop a format, or use fewer certificates.' : 'Use fewer certificates.';
  const size = `${Math.ceil(bytes / 1024)} KiB, and a ConfigMap or a Secret holds ${MAX_COPY_BYTES / 1024} KiB`;
  return notSynced('TooLarge', `A copy would take ${size}. ${fix}`);
}

export async function decide(state: BundleState, turn: BundleTurn): Promise<Decision> {
  const { client, clock, settings, trustNamespace: namespace, secretTargets, get, term } = turn;
  const { name, object } = state;
  const { value: spec, problem: invalid } = state.spec;
  const api = get(CLUSTER_TRUST_BUNDLE_API);
  const records = get(watchRecord(namespace, name));
  // A spec that has gone wrong leaves copies behind, whose clients still rely on its sources.
  const readable = spec ?? readSourcesAlone(object);
  const sources = readable ? sourcesOf({ name, spec: readable, namespace, get }) : [];
  state.watchCopies({
    ConfigMap: CONFIG_MAPS,
    Secret: secretTargets ? SECRETS : undefined,
    ClusterTrustBundle: api.is === 'found' ? api.value : undefined,
  });
  if (!sources || api.is === 'pending' || records.is === 'pending') return WAITING;
  if (readable || !state.sourceIds) state.sourceIds = sources.map(({ id }) => id);
  state.unread = false;
  if (!spec) return { is: 'decided', problem: notSynced('InvalidSpec', invalid.message) };
  if (spec.secret && !secretTargets) {
    const fix = 'Set --secret-targets-enabled (chart: bundles.secretTargets), or remove spec.target.secret.';
    return {
      is: 'decided',
      problem: notSynced('SecretTargetsDisabled', `Secrets as targets are switched off. ${fix}`),
    };
  }

  const recordProblem = (cause: string): Condition =>
    notSynced(
      'RecordFailed',
      `ConfigMap ${namespace}/${recordName(name)}, which records what the Bundle holds, ${cause}.`,
    );
  if (records.is !== 'found') {
    state.unread = true;
    const cause =
      records.is === 'failed' ? records.cause : 'RBAC denies it. Grant get, list and watch on configmaps there';
    return { is: 'decided', problem: recordProblem(`cannot be read: ${cause}`) };
  }
  const [stored] = records.value.values();
  if (stored && !stored.isOurs)
    return { is: 'decided', problem: recordProblem("is someone else's. Rename one of them") };

  const plan = assessBundle(
    object,
    { spec, sources, stored, mayHaveCopies: state.trust !== undefined },
    settings,
    clock.now(),
  );
  state.given = plan.given;
  state.unread = plan.problem?.reason === 'SourceForbidden' || plan.problem?.reason === 'WriteFailed';
  const recheckAfter = Number.isFinite(plan.recheckAt) ? Number(plan.recheckAt) - clock.now() : undefined;
  let outcome: Outcome = { is: 'done', recheckAfter };
  let problem = plan.problem && conditionFor(plan.problem);
  if (spec.clusterTrustBundle && api.is !== 'found') {
    const cause = api.is === 'failed' ? `${api.cause}.` : NOT_SERVED;
    problem ??= notSynced('SyncClusterTrustBundleTargetFailed', `${CLUSTER_TRUST_BUNDLE} has no effect: ${cause}`);
  }

  if (plan.next) {
    const content = await state.contentFor(spec, plan.next.certificates);
    if (content.bytes > MAX_COPY_BYTES) problem = tooLarge(content, spec);
    else if (!term) return { is: 'decided', content, problem, outcome };
    else {
      // The record comes first, so that no copy holds what a restart would forget.
      const { record } = plan.next;
      record.metadata.namespace = namespace;
      try {
        await client[stored ? 'update' : 'create'](CONFIG_MAPS, record, { signal: term, metadataOnly: true });
        return WAITING;
      } catch (error) {
        if (hasStatus(error, 409) || term.aborted) return WAITING;
        problem = recordProblem(`cannot be written: ${messageOf(error)}`);
        outcome = { is: 'retry', notBefore: retryAfterOf(error) };
      }
    }
  }
  // Whatever is wrong, a new namespace still gets what the others have.
  const content = plan.held.length > 0 ? await state.contentFor(spec, plan.held) : undefined;
  if (content && content.bytes > MAX_COPY_BYTES) return { is: 'decided', problem: tooLarge(content, spec), outcome };
  return { is: 'decided', content, problem, outcome };
}
