import type { Clock } from '../../base/clock.ts';
import type { Problem, Reason } from '../../base/problem.ts';
import type { ListerWatcher } from '../../kube/watch/lister-watcher.ts';
import type { NamespacedName } from '../../kube/names.ts';
import type { SourceData } from '../../pki/source-data.ts';
import type { Scope } from './scope.ts';

/** One place that a target takes certificates from. */
export interface Source {
  /** As an entry of `cainjector/sources`, without the default key. Equal sources have equal ids. */
  id: string;
  /** The API object that it names, if it names one. */
  object?: NamespacedName;
  /** Pure: all that it knows of the world comes from `look`. */
  read(look: Get, settings: SourceSettings): Reading;
}

export interface SourceSettings {
  scope: Scope;
  /** Whether cert-manager Certificates may be read. */
  certificates: boolean;
  /** Paths by alias: the only files that an annotation can name. */
  files: ReadonlyMap<string, string>;
  /** The CA of our own connection. */
  apiServerCa: { file?: string; data?: string };
}

export type Reading =
  | { is: 'pending' }
  | ({ is: 'unusable'; problem: Problem } & Origin)
  /** `what` names the data, as the subject of a sentence. */
  | ({ is: 'read'; what: string; data: SourceData } & Origin);

interface Origin {
  /** The object that holds the data allows targets in other namespaces to read it. */
  shared?: boolean;
  /** The Secret that holds the data, if one does. */
  secret?: NamespacedName;
}

/** Something outside that changes: an API object or a file. Feeds with one id are interchangeable, and run once. */
export interface Watch<T> {
  id: string;
  start(
    emit: (observed: Observed<T>) => void,
    world: { listerWatcher: ListerWatcher; clock: Clock },
    signal: AbortSignal,
  ): void;
}

export type Observed<T> =
  | { is: 'pending' }
  | { is: 'found'; value: T }
  | { is: 'missing'; cause?: string }
  /** The API server does not serve the resource at all. */
  | { is: 'unserved' }
  | { is: 'forbidden' }
  | { is: 'failed'; cause: string };

/** The present state of a feed. Looking also subscribes the target to it. */
export type Get = <T>(feed: Watch<T>) => Observed<T>;

export function unusable(reason: Reason, message: string): Reading & { is: 'unusable' } {
  return { is: 'unusable', problem: { reason, message } };
}
