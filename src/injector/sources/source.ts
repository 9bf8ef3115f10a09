import type { Problem, Reason } from '../../base/problem.ts';
import type { NamespacedName } from '../../kube/names.ts';
import type { SourceData } from '../../pki/source-data.ts';
import type { Get } from '../../runtime/watches.ts';
import type { Distrust } from '../distrust.ts';
import type { Scope } from './scope.ts';

/** One place that a target takes certificates from. */
export interface Source {
  kind: 'secret' | 'certificate' | 'configmap' | 'clustertrustbundle' | 'file' | 'apiserver' | 'inline';
  /** As an entry of `cainjector/sources`, without the default key. Equal sources have equal ids. */
  id: string;
  /** The API object that it names, if it names one. */
  object?: NamespacedName;
  /** The key of the Secret or ConfigMap that holds the CA, or a file's alias. */
  key?: string;
  /** Pure: it reads objects and files only through `get`. */
  read(get: Get, settings: SourceSettings): ReadResult;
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

export type ReadResult =
  | { is: 'pending' }
  | ({ is: 'unusable'; problem: Problem } & Origin)
  /** `what` names the data, as the subject of a sentence. */
  | ({ is: 'read'; what: string; data: SourceData } & Origin);

interface Origin {
  /** The object that holds the data allows targets in other namespaces to read it. */
  shared?: boolean;
  /** The Secret that holds the data, if one does. */
  secret?: NamespacedName;
  distrust?: Distrust;
  /** A mistake in the object's annotations that does not keep it from being read. */
  annotationProblem?: Problem;
}

export function unusable(reason: Reason, message: string): ReadResult & { is: 'unusable' } {
  return { is: 'unusable', problem: { reason, message } };
}
