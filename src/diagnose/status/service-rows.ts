// The rows of `status service`.
import PQueue from 'p-queue';
import { listTargets, type Snapshot } from '../../injector/snapshot.ts';
import { targetsNaming } from '../../injector/target-index.ts';
import { BUILT_IN_KINDS } from '../../injector/targets/kinds.ts';
import { describe, trustedBy } from '../../injector/targets/target.ts';
import { rotatorFor, statusWhenIdle } from '../../issuer/controllers/services/rotator.ts';
import {
  type AnnotatedService,
  OVER_LIMIT,
  overLimit,
  servicesIn,
  toService,
} from '../../issuer/controllers/services/service.ts';
import { INTENTIONS } from '../../issuer/dedicated-ca/change.ts';
import type { TrustView } from '../../issuer/lifecycle/gate.ts';
import { PermanentError } from '../../issuer/stores/store.ts';
import { SECRETS } from '../../kube/resource.ts';
import { lookUp } from '../context.ts';
import { notChecked } from '../injection/status.ts';
import { memoize } from '../memoize.ts';
import { CONCURRENT_READS, emptyRow, unlistedRow } from './issued-row.ts';
import type { Row, StatusContext } from './row.ts';

/** Asks the issuer's own schedule what it would do. */
async function serviceRow(
  service: AnnotatedService,
  context: StatusContext,
  targets: () => Promise<Snapshot>,
): Promise<Row> {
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

export async function serviceRows(context: StatusContext): Promise<Row[]> {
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
