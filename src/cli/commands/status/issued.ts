// The rows of `status service` and `status certificate`.
import PQueue from 'p-queue';
import type { Clock } from '../../../base/clock.ts';
import { at, listAt, stringAt } from '../../../base/json.ts';
import { silentLog } from '../../../base/log.ts';
import { notChecked } from '../../../diagnose/injection/status.ts';
import { CERTIFICATES } from '../../../diagnose/inputs/inputs.ts';
import { lookUp } from '../../../diagnose/context.ts';
import { memoize } from '../../../diagnose/memoize.ts';
import { listTargets, type Snapshot } from '../../../injector/snapshot.ts';
import { excludedBy } from '../../../injector/sources/scope.ts';
import { targetsNaming } from '../../../injector/target-index.ts';
import { BUILT_IN_KINDS } from '../../../injector/targets/kinds.ts';
import { describe, trustedBy } from '../../../injector/targets/target.ts';
import { apiServerClock } from '../../../issuer/api-server-clock.ts';
import { INTENTIONS } from '../../../issuer/rotation/change.ts';
import type { TrustView } from '../../../issuer/rotation/gate.ts';
import { rotatorFor, statusWhenIdle } from '../../../issuer/services/rotator.ts';
import { OVER_LIMIT, overLimit, type Service, servicesIn, toService } from '../../../issuer/services/service.ts';
import { bundleIn } from '../../../issuer/stores/format.ts';
import { type Cluster, SecretStore } from '../../../issuer/stores/secret-store.ts';
import { PermanentError } from '../../../issuer/stores/store.ts';
import { hasStatus } from '../../../kube/errors.ts';
import { isObjectName } from '../../../kube/names.ts';
import { type KubeObject, SECRETS, SERVICES } from '../../../kube/resource.ts';
import type { Query } from '../../../kube/watch/list.ts';
import { listOnce } from '../../../kube/watch/lister-watcher.ts';
import type { Connection } from '../../connection.ts';
import type { IssuedKind } from '../../flags/selection.ts';
import type { Row } from './output.ts';

interface Context extends Connection, Cluster {
  clock: Clock;
  /** The name and the labels that were asked for. */
  selection: Pick<Query, 'name' | 'labelSelector'>;
}

const CONCURRENT_READS = 16;

function emptyRow(kind: IssuedKind, namespace: string, name: string, secret: string): Row {
  const sources = secret ? [`secret:${namespace}/${secret}`] : [];
  return {
    kind,
    namespace,
    name,
    sources,
    ready: false,
    reason: '',
    message: '',
    certificates: [],
    held: [],
    serving: {},
  };
}

function unlistedRow(kind: IssuedKind, error: Error): Row {
  const message = notChecked('This kind was', error, 'list', kind === 'Service' ? SERVICES : CERTIFICATES);
  return { ...emptyRow(kind, '', '', ''), reason: 'NotChecked', message, error };
}

/** Asks the issuer's own schedule what it would do. */
async function serviceRow(service: Service, context: Context, targets: () => Promise<Snapshot>): Promise<Row> {
  const { clock, signal } = context;
  const row = { ...emptyRow('Service', service.namespace, service.name, service.secret), uid: service.uid };
  if (service.problem) return { ...row, ...service.problem };
  let unlisted: Snapshot['unlisted'] = [];
  const view = async (): Promise<TrustView> => {
    const snapshot = await targets();
    ({ unlisted } = snapshot);
    const naming = targetsNaming(service, snapshot.targets);
    return { targets: naming.map((target) => ({ name: describe(target), trusted: trustedBy(target) })) };
  };
  try {
    const { step, state } = await rotatorFor(service, context, { clock, targets: view, report() {} }).preview(signal);
    const { published, leaf } = state.serving;
    const read = { ...row, certificates: published, held: published, serving: { notAfter: leaf?.notAfter } };
    if (unlisted[0]) {
      const message = notChecked(
        'Whether its targets hold its next CA was',
        unlisted[0].error,
        'list',
        unlisted[0].resource,
      );
      return { ...read, reason: 'NotChecked', message };
    }
    if (step.is !== 'idle') {
      const message = `The controller has yet to ${INTENTIONS[step.is]}, which takes --enable-issuer.`;
      return { ...read, reason: 'Pending', message };
    }
    const { problem, expiry, renewal } = statusWhenIdle(step, clock.now());
    return { ...read, ready: !problem, ...problem, serving: { notAfter: expiry, renewalTime: renewal } };
  } catch (error) {
    if (error instanceof PermanentError) return { ...row, reason: error.reason, message: error.message };
    return { ...row, reason: 'NotChecked', message: notChecked('Its Secrets were', error, 'get', SECRETS) };
  }
}

async function serviceRows(context: Context): Promise<Row[]> {
  const { settings, selection, signal } = context;
  const { scope } = settings;
  const services = await lookUp(context, { ...servicesIn(scope), ...selection }, (object) => toService(object, scope));
  if (services instanceof Error) return [unlistedRow('Service', services)];
  for (const namespace of new Set(services.map((service) => service.namespace)))
    for (const refused of overLimit(services.filter((each) => each.namespace === namespace)))
      refused.problem ??= OVER_LIMIT;
  // The gate goes by all targets, whichever the command line selects.
  const kinds = BUILT_IN_KINDS.filter(({ readByApiServer }) => readByApiServer);
  const all = { ...settings, kinds, extraTargets: [], targetSelector: undefined, targetName: undefined };
  const targets = memoize<void, Promise<Snapshot>>(
    () => '',
    () => listTargets({ ...context, settings: all }, signal),
  );
  const reads = new PQueue({ concurrency: CONCURRENT_READS });
  return Promise.all(services.map((service) => reads.add(() => serviceRow(service, context, targets))));
}

/** From its conditions, so it does not matter whether the built-in issuer or cert-manager keeps it. */
function certificateRow({ metadata, spec, status }: KubeObject): Row & { secret: string } {
  const secretName = stringAt(spec, 'secretName') ?? '';
  const secret = isObjectName(secretName) ? secretName : '';
  const generation = at(metadata, 'generation');
  const [ready, issuing] = ['Ready', 'Issuing'].map((type) =>
    listAt(status, 'conditions').find(
      (each) => at(each, 'type') === type && (at(each, 'observedGeneration') ?? generation) === generation,
    ),
  );
  const isReady = at(ready, 'status') === 'True';
  const cause = !isReady
    ? ready
    : at(issuing, 'reason') === 'AwaitingTrust' && at(issuing, 'status') === 'True'
      ? issuing
      : undefined;
  const unseen =
    'No issuer has reported on its current spec. See that the controller runs with --enable-certificate-issuer, or cert-manager does.';
  const timeAt = (field: string): number | undefined => Date.parse(stringAt(status, field) ?? '') || undefined;
  return {
    ...emptyRow('Certificate', metadata.namespace ?? '', metadata.name, secret),
    secret,
    ready: isReady,
    reason: stringAt(cause, 'reason') || (isReady ? '' : 'Pending'),
    message: ready ? (stringAt(cause, 'message') ?? '') : unseen,
    serving: { notAfter: timeAt('notAfter'), renewalTime: timeAt('renewalTime') },
  };
}

async function certificateRows(context: Context): Promise<Row[]> {
  const { settings, selection, signal } = context;
  const { scope } = settings;
  const query = {
    resource: CERTIFICATES,
    namespace: scope.namespace,
    exceptNamespaces: scope.ignoreNamespaces,
    ...selection,
  };
  const rows = await lookUp(context, query, (object) => {
    const { namespace = '', name } = object.metadata;
    return excludedBy(scope, { namespace, name }) ? undefined : certificateRow(object);
  });
  // Without the CRD there are none.
  if (rows instanceof Error) return hasStatus(rows, 404) ? [] : [unlistedRow('Certificate', rows)];
  const withCas = async ({ secret: name, ...row }: Row & { secret: string }): Promise<Row> => {
    if (!name) return row;
    try {
      const store = new SecretStore(context, { namespace: row.namespace ?? '', name }, 'kubernetes.io/tls');
      const { contents } = await store.read(signal);
      if (!contents && row.ready)
        return {
          ...row,
          ready: false,
          reason: 'DoesNotExist',
          message: `${store.name} does not exist. See that its issuer runs.`,
        };
      const cas = contents ? bundleIn(contents) : [];
      return { ...row, certificates: cas, held: cas };
    } catch (error) {
      if (!row.ready) return row;
      return {
        ...row,
        ready: false,
        reason: 'NotChecked',
        message: notChecked('Its Secret was', error, 'get', SECRETS),
      };
    }
  };
  const reads = new PQueue({ concurrency: CONCURRENT_READS });
  return Promise.all(rows.map((row) => reads.add(() => withCas(row))));
}

export function issuedRows(
  kind: IssuedKind,
  connection: Connection,
  selection: Context['selection'],
  clock: Clock,
): Promise<Row[]> {
  const { client } = connection;
  const context = {
    ...connection,
    listerWatcher: listOnce(client),
    selection,
    clock: apiServerClock(clock, client, silentLog),
  };
  return kind === 'Service' ? serviceRows(context) : certificateRows(context);
}
