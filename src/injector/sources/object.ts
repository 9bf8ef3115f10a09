// What the sources that are API objects share: reading one by name, and saying why it cannot be read.
import { DEFAULT_KEY } from '../../base/annotations.ts';
import { hasStatus } from '../../kube/errors.ts';
import { keyOf, type NamespacedName } from '../../kube/names.ts';
import { type KubeObject, nameOf, type Resource } from '../../kube/resource.ts';
import { OVER_BUDGET, type Usage } from '../../runtime/budget.ts';
import type { Get, Watch } from '../../runtime/watches.ts';
import { excludedBy, type Scope } from './scope.ts';
import { type ReadResult, type Source, unusable } from './source.ts';

export interface ObjectKind {
  kind: string;
  resource: Resource;
}

export interface ObjectRequest<T> extends ObjectKind {
  object: NamespacedName;
  /** Tells apart requests that keep different parts of one object. */
  part?: string;
  transform: (object: KubeObject) => T;
  usage: (value: T) => Usage;
  /** What to do when there is no such object. */
  advice: string;
}

export function sourceId(prefix: string, object: NamespacedName, key: string): string {
  return `${prefix}:${keyOf(object)}${key === DEFAULT_KEY ? '' : `/${key}`}`;
}

export function objectSource(kind: Source['kind'], object: NamespacedName, key: string, read: Source['read']): Source {
  return { kind, id: sourceId(kind, object, key), object, key, read };
}

function watchOf<T>({ resource, object, part = '', transform, usage }: ObjectRequest<T>): Watch<T> {
  return {
    id: `${nameOf(resource)} ${keyOf(object)} ${part}`,
    cost: { namespace: object.namespace, of: usage },
    start(emit, { listerWatcher }, signal) {
      let answered = false;
      const saw = (value: T | undefined): void => {
        answered = true;
        emit(value === undefined ? { is: 'missing' } : { is: 'found', value });
      };
      const failed = (error: Error): void => {
        if (hasStatus(error, 403, 404)) emit({ is: error.status === 403 ? 'forbidden' : 'unserved' });
        // While the cluster fails, the last state that was read stays in use.
        else if (!answered) emit({ is: 'failed', cause: error.message });
      };
      listerWatcher.listAndWatch(
        { resource, ...object },
        { transform, replaced: (items) => saw(items.get(keyOf(object))), changed: (_, item) => saw(item), failed },
        signal,
      );
    },
  };
}

/** Passes the object to `use`, or explains why it cannot be read. Nothing outside the scope is ever requested. */
export function readObject<T>(
  request: ObjectRequest<T>,
  get: Get,
  scope: Scope,
  use: (value: T) => ReadResult,
): ReadResult {
  const { kind, resource, object, advice } = request;
  const what = `${kind} ${keyOf(object)}`;
  const flag = excludedBy(scope, object);
  if (flag)
    return unusable(
      'SourceNotAllowed',
      `${what} is outside this controller's ${flag}. Widen that, or name another source.`,
    );
  const observed = get(watchOf(request));
  switch (observed.is) {
    case 'pending':
      return observed;
    case 'found':
      return use(observed.value);
    case 'missing':
      return unusable('SourceNotFound', `${what} does not exist. ${advice}`);
    case 'unserved':
      return unusable(
        'SourceNotFound',
        `${what} does not exist: the CRD ${nameOf(resource)} is not installed. ${advice}`,
      );
    case 'forbidden':
      return unusable(
        'SourceForbidden',
        `RBAC denies reading ${what}. Grant get, list and watch on ${nameOf(resource)} in the namespace ` +
          `${object.namespace} (resourceNames: [${object.name}] is enough).`,
      );
    case 'over limit': {
      const message = `${what} is not read, since ${OVER_BUDGET}. Use fewer or smaller bundles there.`;
      return { is: 'unusable', problem: { reason: 'SourceInvalid', message, overBudget: true } };
    }
    case 'failed':
      return unusable('WriteFailed', `${what} cannot be read: ${observed.cause}. It will be tried again.`);
  }
}
