// The rows of the annotated targets: what the injector would make of each now, with no write and no watch.
import { assessTargets, listTargets, type Unlisted } from '../../injector/snapshot.ts';
import { statusOf } from '../../injector/status.ts';
import { writeFailed } from '../../injector/write.ts';
import { observedStatusOf, unlistedKind } from '../injection/status.ts';
import { BLANK_ROW, type Row, type StatusContext } from './row.ts';

/** A kind that could not be listed has a row too. */
export async function targetRows(context: StatusContext): Promise<{ rows: Row[]; unlisted: Unlisted[] }> {
  const { signal } = context;
  const { targets, unfetched, unlisted } = await listTargets(context, signal);
  const statuses = [...(await assessTargets(targets, context))].map(([target, planned]) =>
    statusOf(target, planned, unfetched.has(target) ? writeFailed(target, unfetched.get(target)) : undefined),
  );
  signal.throwIfAborted();
  const unknown = unlisted.map((each) => ({ ...BLANK_ROW, reason: 'NotChecked', ...unlistedKind(each) }));
  return { rows: [...statuses.map(observedStatusOf), ...unknown], unlisted };
}
