// The rows of `status service`.
import { listTargets, type Snapshot } from '../../injector/snapshot.ts';
import { targetsNaming, trustOf } from '../../injector/target-index.ts';
import { CALLED_KINDS } from '../../injector/targets/kinds.ts';
import { rotatorFor, statusWhenIdle } from '../../issuer/controllers/services/rotator.ts';
import {
  type AnnotatedService,
  OVER_LIMIT,
  overLimit,
  servicesIn,
  toService,
} from '../../issuer/controllers/services/service.ts';
import { INTENTIONS } from '../../issuer/dedicated-ca/change.ts';
import type { Idle } from '../../issuer/dedicated-ca/schedule.ts';
import type { TrustView } from '../../issuer/lifecycle/gate.ts';
import { PermanentError } from '../../issuer/stores/store.ts';
import { SECRETS } from '../../kube/resource.ts';
import { lookUp } from '../../kube/watch/lister-watcher.ts';
import { notChecked } from '../injection/status.ts';
import { issuedRow, type Row, type RowReaders, type StatusContext } from './row.ts';

function caChangeOf({ pending, oldCaLeaves }: Idle): Row['caChange'] {
  if (!pending) return oldCaLeaves === undefined ? undefined : { waitingFor: 'oldRoot', until: oldCaLeaves };
  const { waitingFor, due } = pending.wait;
  return { waitingFor, until: waitingFor === 'overlap' ? due : pending.signsBy };
}

/** Asks the issuer's own schedule what it would do. */
async function serviceRow(
  service: AnnotatedService,
  context: StatusContext,
  targets: () => Promise<Snapshot>,
): Promise<Row> {
  const { clock, signal } = context;
  const row = { ...issuedRow('Service', service.namespace, service.name, service.secret), uid: service.uid };
  if (service.problem) return { ...row, ...service.problem };
  let unlisted: Snapshot['unlisted'] = [];
  const view = async (): Promise<TrustView> => {
    const snapshot = await targets();
    ({ unlisted } = snapshot);
    return { targets: targetsNaming(service, snapshot.targets).map(trustOf) };
  };
  try {
    const { step, state } = await rotatorFor(service, context, { clock, targets: view, report() {} }).preview(signal);
    const { published, leaf } = state.serving;
    const read = { ...row, certificates: published, held: published, serving: { notAfter: leaf?.notAfter } };
    if (unlisted[0]) {
      const { error, resource } = unlisted[0];
      const message = notChecked('Whether its targets hold its next CA was', error, 'list', resource);
      return { ...read, reason: 'NotChecked', message };
    }
    if (step.is !== 'idle') {
      const message = `The controller has yet to ${INTENTIONS[step.is]}, which takes --enable-issuer.`;
      return { ...read, reason: 'Pending', message };
    }
    const { problem, expiry, renewal } = statusWhenIdle(service, step, clock.now());
    return {
      ...read,
      ready: !problem,
      ...problem,
      serving: { notAfter: expiry, renewalTime: renewal },
      caChange: caChangeOf(step),
    };
  } catch (error) {
    if (error instanceof PermanentError) return { ...row, reason: error.reason, message: error.message };
    return { ...row, reason: 'NotChecked', message: notChecked('Its Secrets were', error, 'get', SECRETS) };
  }
}

export async function serviceRows(context: StatusContext): Promise<RowReaders> {
  const { settings, selection, signal } = context;
  const { scope } = settings;
  const services = await lookUp(context, { ...servicesIn(scope), ...selection }, (object) => toService(object, scope));
  if (services instanceof Error) return services;
  for (const refused of overLimit(services)) refused.problem ??= OVER_LIMIT;
  // The gate goes by all targets, whichever the command line selects.
  const all = { ...settings, kinds: CALLED_KINDS, extraTargets: [], targetSelector: undefined, targetName: undefined };
  let listed: Promise<Snapshot> | undefined;
  const targets = (): Promise<Snapshot> => (listed ??= listTargets({ ...context, settings: all }, signal));
  return services.map((service) => () => serviceRow(service, context, targets));
}
